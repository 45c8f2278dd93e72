package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"swarmbot/internal/llm"
	"swarmbot/internal/llm/picture"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
)

func asText(path string, data []byte, err error) (string, error) {
	if err == nil && bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is a binary or UTF-16 file; use the shell", path)
	}
	return string(data), err
}

func (env *toolEnv) readFile(ctx context.Context, args tools.Args) (string, error) {
	path := args.String("path")
	data, err := env.jail.ReadFile(ctx, path)
	if err == nil && env.show != nil && picture.Is(data) {
		fitted, err := picture.Fit(data)
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		env.show(llm.Image{Label: message.Render("agents/image-in-repository", path), Picture: fitted})
		return message.Render("agents/image-follows", path), nil
	}
	content, err := asText(path, data, err)
	if err != nil {
		return "", err
	}
	return env.page(content, args)
}

// page cuts at the end, not in the middle, so that the reader can go on from there.
func (env *toolEnv) page(content string, args tools.Args) (string, error) {
	if content == "" {
		return "", nil
	}
	lines := slices.Collect(strings.Lines(content))
	start, end := max(args.Int("start"), 1), len(lines)
	if last := args.Int("end"); last > 0 {
		end = min(last, end)
	}
	if start > end {
		return "", fmt.Errorf("there are no such lines; the file has %d", len(lines))
	}
	var page strings.Builder
	for n := start; n <= end; n++ {
		line := lines[n-1]
		switch {
		case page.Len()+len(line) <= env.output:
			page.WriteString(line)
		case n == start:
			return text.Cut(line, env.output) + "\n" + message.Render("agents/line-cut", message.Fields{"Line": n, "Lines": len(lines), "Bytes": len(line)}), nil
		default:
			return page.String() + message.Render("agents/file-cut", message.Fields{"Lines": len(lines), "Next": n}), nil
		}
	}
	return page.String(), nil
}

func (env *toolEnv) writeFile(ctx context.Context, args tools.Args) (string, error) {
	env.editing.Lock()
	defer env.editing.Unlock()
	path, given := args.String("path"), args.String("content")
	before, _ := env.jail.ReadFile(ctx, path) // a new file has no form, and writing reports any other fault
	if err := checkEncoding(path, string(before), given); err != nil {
		return "", err
	}
	content := keepEnds(string(before), keepLineEnds(string(before), given))
	done := message.Render("agents/wrote", message.Fields{"Bytes": len(content), "Path": path, "Fitted": content != given})
	return done, env.jail.WriteFile(ctx, path, []byte(content))
}

func (env *toolEnv) editFile(ctx context.Context, args tools.Args) (string, error) {
	env.editing.Lock()
	defer env.editing.Unlock()
	path, old, replacement := args.String("path"), args.String("old"), args.String("new")
	switch old {
	case "":
		return "", errors.New("old is empty; to create a file, use write_file")
	case replacement:
		return "", errors.New("old and new are the same")
	}
	data, err := env.jail.ReadFile(ctx, path)
	content, err := asText(path, data, err)
	if err != nil {
		return "", err
	}
	if err := checkEncoding(path, content, old+replacement); err != nil {
		return "", err
	}
	old, replacement = fitEdit(content, old, replacement)
	first := strings.Index(content, old)
	switch {
	case first < 0 && strings.Contains(collapseSpace(content), collapseSpace(old)):
		return "", fmt.Errorf("old is in %s only with other indentation or spacing; read the lines again and copy them exactly", path)
	case first < 0:
		return "", fmt.Errorf("old is not in %s; read the file again and copy the text exactly", path)
	case first != strings.LastIndex(content, old) && !args.Bool("all"):
		return "", fmt.Errorf("old is in %s more than once; include more of the lines around it, or set all", path)
	case splitsCharacter(content, old):
		return "", fmt.Errorf("%s is not UTF-8, and old may begin with a part of a character; begin it at a space or a new line", path)
	}
	count := strings.Count(content, old)
	if len(content)+count*(len(replacement)-len(old)) > sandbox.MaxFileSize {
		return "", fmt.Errorf("%s would grow beyond %d MB", path, sandbox.MaxFileSize>>20)
	}
	edited := strings.ReplaceAll(content, old, replacement)
	after, line := keepEnds(content, edited), 1+strings.Count(content[:first], "\n")
	done := message.Render("agents/edited", message.Fields{"Path": path, "Line": line, "More": count - 1, "Fitted": after != edited})
	return done, env.jail.WriteFile(ctx, path, []byte(after))
}

func collapseSpace(s string) string { return strings.Join(strings.Fields(s), " ") }
