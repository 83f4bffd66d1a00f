package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a program that a test started. The end of its output is shown if the test fails.
type Process struct {
	t       testing.TB
	command *exec.Cmd
	logPath string
	ended   chan struct{}
}

// Start runs a program in the repository's root. It sees none of the caller's environment but PATH
// and the cache folder, so none of the caller's cloud credentials or proxies.
func Start(t testing.TB, env []string, program string, args ...string) *Process {
	t.Helper()
	home := t.TempDir()
	cache, err := os.UserCacheDir()
	Must(t, err)
	log, err := os.Create(filepath.Join(home, "output.log"))
	Must(t, err)
	defer log.Close()

	command := exec.Command(program, args...)
	command.Dir = Path(t, ".")
	command.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_CACHE_HOME=" + cache, "AWS_EC2_METADATA_DISABLED=true",
	}, env...)
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, command.Start())

	p := &Process{t, command, log.Name(), make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Kill()
		if output := p.Output(); t.Failed() {
			t.Logf("the output of %s ends:\n%s", filepath.Base(program), output[max(0, len(output)-4000):])
		}
	})
	return p
}

// Output is what the program has written so far, to either stream.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.logPath)
	return string(output)
}

// WaitForOutput waits until the program has written a text so many times.
func (p *Process) WaitForOutput(text string, times int) {
	p.t.Helper()
	p.whileRunning("it writes "+text, func() bool { return strings.Count(p.Output(), text) >= times })
}

// WaitListening waits until the program takes connections.
func (p *Process) WaitListening(address string) {
	p.t.Helper()
	p.whileRunning("it listens on "+address, func() bool {
		connection, err := net.DialTimeout("tcp", address, time.Second)
		return err == nil && connection.Close() == nil
	})
}

func (p *Process) whileRunning(what string, holds func() bool) {
	p.t.Helper()
	WaitUntil(p.t, what, func() bool {
		select {
		case <-p.ended:
			if !holds() {
				p.t.Fatalf("%s ended before %s", p.command.Path, what)
			}
			return true
		default:
			return holds()
		}
	})
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not end", p.command.Path)
	}
	return p.command.ProcessState.ExitCode()
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Stop asks for a clean stop, and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// CPU is the user and system time used so far, to a hundredth of a second.
func (p *Process) CPU() time.Duration {
	p.t.Helper()
	stat := p.proc("stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	return time.Duration(p.number(fields[11])+p.number(fields[12])) * 10 * time.Millisecond
}

// MemoryMiB is the resident memory now, and at its peak.
func (p *Process) MemoryMiB() (now, peak float64) {
	p.t.Helper()
	status := p.proc("status")
	field := func(name string) float64 {
		_, rest, _ := strings.Cut(status, name)
		return float64(p.number(strings.Fields(rest)[0])) / 1024
	}
	return field("VmRSS:"), field("VmHWM:")
}

func (p *Process) proc(name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.command.Process.Pid, name))
	Must(p.t, err)
	return string(text)
}

func (p *Process) number(text string) int {
	number, err := strconv.Atoi(text)
	Must(p.t, err)
	return number
}
