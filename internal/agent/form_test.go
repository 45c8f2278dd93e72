package agent

import (
	"os"
	"path/filepath"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
)

// shiftJIS is `# 表示` and a line of ASCII. The second byte of 表 is a backslash.
const shiftJIS = "# \x95\\\x8e\xa6\nlabel = 'Save'\n"

func TestFilesKeepTheirForm(t *testing.T) {
	t.Parallel()
	r := newFixture(t, config.Anthropic, files{"f": ""}, nil)
	call := caller(r)
	path := filepath.Join(r.dir, "f")
	testutil.OK(t, os.Chmod(path, 0o755))
	write := func(content string) args { return args{"content": content} }
	edit := func(old, replacement string) args { return args{"old": old, "new": replacement} }
	for _, c := range []struct {
		before      string
		change      args
		after, told string
	}{
		{"\ufeffa\r\nb\r\n", write("a\nc\n"), "\ufeffa\r\nc\r\n", "keeps its"},
		{"\ufeffa\r\n", write("\ufeffb\r\n"), "\ufeffb\r\n", "wrote"},
		{"a\n", write("\ufeffb\r\nc"), "b\nc\n", "keeps its"},
		{"a\r\nb", write("a\nc\n"), "a\r\nc", "keeps its"},
		{"a\rb\r", write("a\nc\n"), "a\rc\r", "keeps its"},
		{"a\r\n\nb\n\r\nc\r\n", write("new\n\na\n\nb\n\nc\n"), "new\r\n\r\na\r\n\nb\n\r\nc\r\n", "keeps its"},
		{"", write("a\r\n"), "a\r\n", "wrote 3 bytes"},
		{"a\n", write(""), "", "wrote 0 bytes"},
		{"é\n", write("保存\n"), "保存\n", "wrote"},

		{"\ufeffa\r\nb\r\n", edit("\ufeffa\nb\n", "c\nd"), "\ufeffc\r\nd\r\n", "edited"},
		{"a\nb", edit("b", "c\n"), "a\nc", "keeps its"},
		{"a\nb", edit("b", "b\n"), "a\nb", "keeps its"},
		{"a\nb\n", edit("a", "x\r\ny"), "x\ny\nb\n", "edited"},
		{"a\r\nb\nc\n", edit("a", "a\nx"), "a\r\nx\r\nb\nc\n", "edited"},
		{"a\r\nb\nc\n", edit("a\nb\nc", "a\nb\nd"), "a\r\nb\nd\n", "edited"},

		{shiftJIS, edit("Save", "保存"), shiftJIS, "error: f is not UTF-8"},
		{shiftJIS, edit("# \ufffd", "# x"), shiftJIS, "error: f is not UTF-8"},
		{shiftJIS, write("# 保存\n"), shiftJIS, "only ASCII"},
		{shiftJIS, edit(`\`, "/"), shiftJIS, "part of a character"},
		{shiftJIS, edit("Save", "Keep"), "# \x95\\\x8e\xa6\nlabel = 'Keep'\n", "edited"},
		{"\xff\xfea\x00\n\x00", write("b\n"), "\xff\xfea\x00\n\x00", "UTF-16"},
	} {
		testutil.OK(t, r.jail.WriteFile(t.Context(), "f", []byte(c.before)))
		tool := "edit_file"
		if c.change["path"] = "f"; c.change["old"] == nil {
			tool = "write_file"
		}
		testutil.Contains(t, call(tool, c.change), c.told)
		testutil.Equal(t, r.file("f"), c.after)
	}

	testutil.OK(t, r.jail.WriteFile(t.Context(), "f", []byte("\ufeffa\r\n")))
	call("run_script", args{"source": `call_tool("write_file", {"path": "f", "content": "b\n"})`})
	testutil.Equal(t, r.file("f"), "\ufeffb\r\n")
	testutil.Equal(t, testutil.Must(os.Stat(path))(t).Mode(), 0o755)
}
