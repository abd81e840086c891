package layout

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the fragments by which a page's headings can be linked to.
func anchors(page string) []string {
	var all []string
	for _, m := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := map[string]string{}
	eachFile(t, ".md", func(name, text string) { pages[name] = text })
	for name, text := range pages {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target, fragment := name, m[2]
			if m[1] != "" {
				target = path.Join(path.Dir(name), m[1])
			}
			if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which is missing", name, target)
			} else if fragment != "" && !slices.Contains(anchors(pages[target]), fragment) {
				t.Errorf("%s links to #%s, which is no heading of %s", name, fragment, target)
			}
		}
		if path.Dir(name) == "docs" && !strings.Contains(pages["README.md"], "]("+name) {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}

var goBlock = regexp.MustCompile("(?ms)^```go\r?\n(.*?)^```")

// squeeze removes all white space.
func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// A sample compiles if it stands in a file that does. Each paragraph is looked up by
// itself, so that a page may leave out what lies between.
func TestEverySampleInTheManualCompiles(t *testing.T) {
	var code strings.Builder
	eachFile(t, ".go", func(_, text string) { code.WriteString(squeeze(text)) })
	eachFile(t, ".md", func(name, text string) {
		if name == "docs/vet.md" { // poolcheck's tests compile and analyze those
			return
		}
		for _, m := range goBlock.FindAllStringSubmatch(strings.ReplaceAll(text, "\r", ""), -1) {
			for paragraph := range strings.SplitSeq(m[1], "\n\n") {
				if !strings.Contains(code.String(), squeeze(paragraph)) {
					t.Errorf("%s has a sample that is in no Go file:\n%s", name, paragraph)
				}
			}
		}
	})
}
