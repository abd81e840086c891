// Serve trades, and then waits for ever with no handler for signals.
package main

import (
	"fmt"
	"os"
	"time"

	"example.com/shop"
)

func main() {
	shop.Trade()
	fmt.Println("serving", os.Args[1:])
	time.Sleep(time.Hour)
}
