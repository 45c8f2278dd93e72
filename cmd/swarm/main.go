// Command swarm turns issues into tested pull requests.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"swarmbot/internal/text/message"
	"swarmbot/sandbox"
)

func main() {
	sandbox.Init()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(exitStatus(newRoot().ExecuteContext(ctx)))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "swarm",
		Short:         message.Render("help/swarm", nil),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().String("config", os.Getenv("SWARM_CONFIG"), message.Render("help/swarm--config", nil))
	root.AddCommand(
		newRun(),
		newVerify(),
		newReview(),
		newInit(),
		newDemo(),
		newConfig(),
		newDoctor(),
		newRuns(),
		newRuntime(),
		newSelftest(),
		newServe(),
		newVersion(),
	)
	return root
}

// action makes fn the body of a command. What fails inside it exits with 1,
// unless it is a usageError; what cobra refuses beforehand exits with 2.
func action(fn func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := fn(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// usageError marks bad usage or bad configuration.
type usageError struct{ error }

// errReported fails a command that has already shown why.
var errReported = errors.New("already reported")

func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "swarm:", err)
	}
	if errors.As(err, new(failure)) && !errors.As(err, new(usageError)) {
		return 1
	}
	return 2
}
