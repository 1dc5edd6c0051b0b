package live

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

// FuzzControlSocket sends any bytes to a lab, which must go on answering.
func FuzzControlSocket(f *testing.F) {
	for _, seed := range []string{
		"", "\x00\xff", `{"Verb":"status"}`, `{"Verb":"dance"}`, `{"Verb":"run","Scenario":""}`, `{"Verb":"capture","Links":{"From":"["}}`,
		`{"Verb":"capture","Links":{"From":"h0","Both":true}}`, `{"Verb":"inject","Clear":true,"Links":{"To":"h*"}}`,
		`{"Verb":"inject","Clear":true,"Fault":[{"Key":"action","Value":"down"},{"Key":"start","Value":"9000000s"}]}`,
		`{"Verb":"inject","Fault":[{"Key":"action","Value":"delay"},{"Key":"by","Value":"1s"},{"Key":"match.psn","Value":"7"}]}`,
		`{"Verb":"inject","Fault":[{"Key":"action","Value":"slow"},{"Key":"rate","Value":"1"},{"Key":"end","Value":"1ns"}]}`,
	} {
		f.Add([]byte(seed))
	}
	lab := startDefault(f, "fuzz-")
	folder := lab.Folder
	f.Cleanup(func() {
		if err := lab.Close(); err != nil {
			f.Error(err)
		}
	})
	f.Fuzz(func(t *testing.T, text []byte) {
		// A stop would be obeyed, and a path could name any file of the machine.
		if r, err := readRequest(bytes.NewReader(text)); err == nil && (r.Verb == verbStop || r.Scenario != "") {
			return
		}
		connection, err := folder.dial()
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = connection.Close() }()
		_, _ = connection.Write(text) // the lab may hang up at the first bad byte
		_ = errors.Join(connection.CloseWrite(), connection.SetDeadline(time.Now().Add(answerTimeout)))
		if _, err := io.Copy(io.Discard, connection); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("the lab never hung up")
		}
		if _, err := folder.Status(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
}
