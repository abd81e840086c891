// Bare does not import package os.
package main

import "sync"

var only sync.Pool

func main() { only.Get() }
