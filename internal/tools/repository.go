package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/text"
)

const (
	maxFile    = 50 << 20 // read_file holds a whole file in memory
	maxCommits = 50
)

// Repository returns the tools that read the commit which head names at the
// time of each call. They read git's objects, never a checkout.
func Repository(repo *repo.Repo, head func() string) []Tool {
	r := repository{repo, head}
	return []Tool{
		Bind("list_files", r.listFiles),
		Bind("read_file", r.readFile),
		Bind("search", r.search),
		Bind("git_log", r.log),
	}
}

type repository struct {
	git  *repo.Repo
	head func() string
}

func (r repository) listFiles(ctx context.Context, args Args) (string, error) {
	wanted, err := matcher(args.String("glob"))
	if err != nil {
		return "", err
	}
	files, err := r.git.Files(ctx, r.head())
	if err != nil {
		return "", err
	}
	var lines []string
	for _, name := range files {
		if wanted(name) {
			lines = append(lines, displayPath(name))
		}
	}
	return strings.Join(lines, "\n"), nil
}

func (r repository) readFile(_ context.Context, args Args) (string, error) {
	name, err := cleanPath(args.String("path"))
	if err != nil {
		return "", err
	}
	head := r.head()
	files := r.git.FS(head)
	switch info, err := fs.Stat(files, name); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("no such file: %s", displayPath(name))
	case err != nil:
		return "", err
	case info.IsDir():
		return "", fmt.Errorf("%s is a directory; use list_files", displayPath(name))
	case info.Size() > maxFile:
		return "", fmt.Errorf("%s is larger than %d MB; use search or run_command", displayPath(name), maxFile>>20)
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return "", err
	}
	// Git's own test for a binary file.
	if bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 {
		return "", binaryError(ImageTag{head, name}, data)
	}
	return LineRange(data, args.Int("start"), args.Int("end"))
}

// LineRange returns lines start to end, counted from 1. A bound of 0 is open.
func LineRange(data []byte, start, end int) (string, error) {
	if start < 0 || end < 0 || end > 0 && end < start {
		return "", fmt.Errorf("start %d and end %d are not a range of lines, which count from 1", start, end)
	}
	var out strings.Builder
	count := 0
	for line := range bytes.Lines(data) {
		if count++; end > 0 && count > end || out.Len() > maxResult {
			break
		}
		if count >= start {
			out.Write(line)
		}
	}
	if start > max(count, 1) {
		return "", fmt.Errorf("start is %d, but the file has %d lines", start, count)
	}
	return out.String(), nil
}

func (r repository) search(ctx context.Context, args Args) (string, error) {
	pattern := args.String("pattern")
	if pattern == "" {
		return "", errors.New("the pattern is empty")
	}
	wanted, err := matcher(args.String("glob"))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = r.git.Grep(ctx, r.head(), pattern, func(m repo.Match) bool {
		if wanted(m.Path) {
			out.WriteString(displayPath(m.Path) + ":" + strconv.Itoa(m.Line) + ":" + oneLine(m.Text) + "\n")
		}
		return out.Len() <= maxResult+1 // beyond that, the broker cuts it and says so
	})
	return strings.TrimSuffix(out.String(), "\n"), err
}

// oneLine blanks whatever Python's splitlines would take for the end of a line.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(lineEnds, r) {
			return ' '
		}
		return r
	}, s)
}

func (r repository) log(ctx context.Context, args Args) (string, error) {
	name, err := cleanPath(args.String("path"))
	if err != nil {
		return "", err
	}
	if name == "." {
		name = ""
	}
	commits, err := r.git.Log(ctx, r.head(), name, maxCommits)
	lines := make([]string, len(commits))
	for i, c := range commits {
		lines[i] = oneLine(fmt.Sprintf("%.12s %s %s: %s", c.ID, c.When.Format(time.DateOnly), c.Author.Name, text.Headline(c.Message, 200)))
	}
	return strings.Join(lines, "\n"), err
}
