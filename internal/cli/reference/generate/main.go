// Command generate writes the reference pages into the folder that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/rocelab/rocelab/internal/cli/reference"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	pages, err := reference.Pages()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range pages {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
