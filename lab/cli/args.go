package cli

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// flagName matches what can only be a flag. It leaves "-orun.json" to be read
// as -o with its value.
var flagName = regexp.MustCompile(`^--?([a-zA-Z][\w-]*)(=|$)`)

// twoDashes gives every flag two dashes and its long name, so that one dash
// works as it does for the go command. The parser would read "-out=x" as -o
// with the value "ut=x". Values, and whatever a command passes on to another
// program, stay as they are.
func twoDashes(node *kong.Node, args []string) []string {
	args = slices.Clone(args)
	positional := 0
	for i := 0; i < len(args) && args[i] != "--" && !node.Passthrough; i++ {
		var next *kong.Positional
		if positional < len(node.Positional) {
			next = node.Positional[positional]
		}
		match := flagName.FindStringSubmatch(args[i])
		if match == nil {
			if child := findCommand(node, args[i]); child != nil {
				node, positional = child, 0
			} else if next != nil && next.Passthrough {
				break
			} else if !strings.HasPrefix(args[i], "-") {
				positional++
			}
			continue
		}

		name, equals := match[1], match[2]
		flag := findFlag(node, name)
		switch {
		case flag == nil && next != nil && next.PassthroughMode == kong.PassThroughModeAll:
			return args
		case flag == nil && len(name) == 1:
			continue
		case len(name) == 1:
			name = flag.Name
		}
		args[i] = "--" + name + equals + args[i][len(match[0]):]
		if flag != nil && equals == "" && !flag.IsBool() && !flag.IsCounter() {
			i++ // its value
		}
	}
	return args
}

func findCommand(node *kong.Node, name string) *kong.Node {
	for _, child := range node.Children {
		if child.Name == name || slices.Contains(child.Aliases, name) {
			return child
		}
	}
	return nil
}

func findFlag(node *kong.Node, name string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		if flag.Name == name || string(flag.Short) == name || slices.Contains(flag.Aliases, name) {
			return flag
		}
	}
	return nil
}

// numbers makes the parser read whole numbers as people mean them: 010 is ten,
// a list may have spaces, and 1,000 is not the list of 1 and 0.
var numbers = []kong.Option{
	kong.KindMapper(reflect.Int, fromText(setNumber)),
	kong.KindMapper(reflect.Int64, fromText(setNumber)),
	kong.KindMapper(reflect.Uint64, fromText(setNumber)),
	kong.TypeMapper(reflect.TypeFor[[]int](), fromText(appendNumbers)),
}

func fromText(set func(string, reflect.Value) error) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("number")
		if err != nil {
			return err
		}
		return set(strings.TrimSpace(token.String()), target)
	}
}

var (
	leadingZeros = regexp.MustCompile(`^([+-]?)[0_]+(\d)`)
	// "1,500" stays a list, since nothing tells it from one.
	thousands = regexp.MustCompile(`(^|[, ])[1-9]\d{0,2}(,\d{3})*,0\d\d\b`)
)

func setNumber(text string, target reflect.Value) (err error) {
	digits := leadingZeros.ReplaceAllString(text, "$1$2")
	if target.CanUint() {
		var n uint64
		n, err = strconv.ParseUint(digits, 0, target.Type().Bits())
		target.SetUint(n)
	} else {
		var n int64
		n, err = strconv.ParseInt(digits, 0, target.Type().Bits())
		target.SetInt(n)
	}
	if err != nil {
		return fmt.Errorf("%q is not a whole number in plain digits, or is out of range", text)
	}
	return nil
}

func appendNumbers(text string, target reflect.Value) error {
	if thousands.MatchString(text) {
		return fmt.Errorf("commas separate the numbers of a list, so write %q without thousands separators", text)
	}
	list := append([]int{}, target.Interface().([]int)...) // not nil: the flag was given
	for _, item := range kong.SplitEscaped(text, ',') {
		var n int
		if err := setNumber(strings.TrimSpace(item), reflect.ValueOf(&n).Elem()); err != nil {
			return err
		}
		list = append(list, n)
	}
	target.Set(reflect.ValueOf(list))
	return nil
}
