// Package user imports nothing but objpool.
package user

import "github.com/basin/basin/objpool"

// Pool has Get and Put compiled here.
var Pool objpool.Pool[[]int]
