// Package names holds every guess that the analyzer makes from a name alone, for
// code that it cannot see or that only convention explains.
package names

import (
	"regexp"
	"slices"
	"strings"
)

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// Pool reports whether a type, with a Get and a Put, is called a pool.
func Pool(typeName string) bool {
	return strings.Contains(strings.ToLower(typeName[strings.LastIndexByte(typeName, '.')+1:]), "pool")
}

// Constructor reports whether a function makes what it returns.
func Constructor(name string) bool { return hasPrefix(name, "New") }

// Startup reports whether a function runs once, as the program starts.
func Startup(name string) bool { return name == "main" || hasPrefix(name, "init") }

// Setting reports whether two fields hold one setting, as when a constructor copies Config.Storage to storage.
func Setting(a, b string) bool { return a != b && strings.EqualFold(a, b) }

// Close reports whether a method is one that callers feel free to repeat.
func Close(name string) bool { return strings.EqualFold(name, "Close") || name == "CloseWithError" }

// Reset reports whether a declared function drops the content of its first argument.
func Reset(name string) bool {
	name = strings.ToLower(name)
	return hasPrefix(name, "reset", "clear") || name == "truncate"
}

var resetHook = regexp.MustCompile(`(?i:reset|clea[rn]|zero|prep|recycl|wipe|release|free)|\b(init|put)|Init|Put`)

// ResetHook reports whether the variable or field expr holds a function that resets its argument.
func ResetHook(expr string) bool { return resetHook.MatchString(expr) }

// Cap reports whether a function returns the capacity of its first argument.
func Cap(name string) bool { return strings.EqualFold(name, "cap") }

// Len is [Cap] for the length.
func Len(name string) bool { return strings.EqualFold(name, "len") }

// Write reports whether a method of a buffer or hash adds to it.
func Write(name string) bool { return hasPrefix(name, "Write") }

// Append reports whether a method that takes a slice first, and returns one, extends it.
func Append(name string) bool {
	return name == "Sum" || name == "Seal" || name == "Open" || hasPrefix(name, "Append")
}

// Decode reports whether a function of the package or type owner decodes
// into an argument, and leaves alone the fields which its input omits.
func Decode(owner, name string) bool {
	formats := []string{"json", "sonic", "xml", "gob", "yaml", "toml", "msgpack", "cbor", "bson", "mapstructure"}
	return hasPrefix(name, "Unmarshal", "Decode") && slices.ContainsFunc(formats, func(f string) bool { return strings.Contains(owner, f) })
}

// DecodeSelf is [Decode] for a method that decodes into its receiver.
func DecodeSelf(name string) bool { return name == "UnmarshalVT" }

// Transfer reports whether a method of a reader, an encoder or the like touches what that was made around.
func Transfer(name string) bool {
	return hasPrefix(name, "Read", "Write", "Encode", "Decode", "Scan", "Flush")
}

// PointerOnly reports whether a function, of package runtime or of an
// assertion library, does not look at what its arguments point to.
func PointerOnly(name string) bool {
	return slices.Contains([]string{"KeepAlive", "Nil", "NotNil", "Same", "NotSame"}, name)
}

// NextHandler reports whether a method passes a request on from middleware.
func NextHandler(name string) bool { return name == "ServeHTTP" || name == "Next" }

// Go reports whether a function starts a goroutine for its caller.
func Go(name string) bool { return name == "Go" }

// Wait reports whether a function waits for other goroutines.
func Wait(name string) bool { return name == "Wait" }
