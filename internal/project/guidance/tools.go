package guidance

import (
	"context"
	"path"

	"swarmbot/internal/tools"
)

// Tools returns the tools through which a script reaches l.
func (l *Library) Tools() []tools.Tool {
	return []tools.Tool{
		tools.Bind("guidance", func(_ context.Context, args tools.Args) (string, error) {
			return Render(l.For(args.Strings("paths")...), MaxText), nil
		}),
		tools.Bind("read_guide", func(_ context.Context, args tools.Args) (string, error) {
			return l.Read(path.Clean(args.String("path")))
		}),
	}
}
