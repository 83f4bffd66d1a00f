// Package harness runs real parts around a host of the plugin, on Linux and on loopback only: an S3
// server, an OTLP backend, agents traced with the OpenTelemetry SDK, and `runfold replay` to say
// what the totals must be. Whatever it starts ends with the test.
package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// Patience is how long anything may take on a loaded machine.
const Patience = 90 * time.Second

// Path is a file of the repository, such as "dist/runfold.wasm", which must exist.
func Path(t testing.TB, relative string) string {
	t.Helper()
	root, err := os.Getwd()
	Must(t, err)
	for !exists(filepath.Join(root, "wit", "plugin.wit")) {
		if root == filepath.Dir(root) {
			t.Fatal("the tests must run inside the repository")
		}
		root = filepath.Dir(root)
	}
	path := filepath.Join(root, relative)
	if !exists(path) {
		t.Fatalf("%s is missing; run these tests through make, which builds dist/", relative)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WriteFile replaces a file in one step, and returns its path.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	Must(t, os.WriteFile(path+".new", []byte(text), 0o644))
	Must(t, os.Rename(path+".new", path))
	return path
}

// Eventually waits until check returns nil, or ends the test with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
	}
}

// WaitUntil waits for a condition, which `what` names.
func WaitUntil(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Eventually(t, func() error {
		if !holds() {
			return fmt.Errorf("still waiting until %s", what)
		}
		return nil
	})
}

// Ports come from below the range that the kernel gives to clients, so that none takes the port of
// a server that a test has stopped.
const lowestPort, portCount = 12000, 20000

var (
	firstPort  = rand.Int32N(portCount)
	portsTaken atomic.Int32
)

// FreeAddress returns a loopback host:port that nothing listens on, and never the same one twice.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", lowestPort+(firstPort+portsTaken.Add(1))%portCount)
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatal("no free port")
	return ""
}
