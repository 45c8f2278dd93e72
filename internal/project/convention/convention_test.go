package convention

import (
	"testing"
	"testing/fstest"

	"swarmbot/internal/testutil"
)

func TestTemplates(t *testing.T) {
	t.Parallel()
	const several = ".github/PULL_REQUEST_TEMPLATE/"
	for name, c := range map[string]struct {
		files map[string]string
		want  []Template
	}{
		"none":           {map[string]string{"README.md": "a", ".github/pull_request_template.md": "\n"}, nil},
		"any case":       {map[string]string{"docs/Pull_Request_Template.txt": "\ufeffa\r\nb\r\n"}, []Template{{"docs/Pull_Request_Template.txt", "a\nb"}}},
		".github first":  {map[string]string{".github/PULL_REQUEST_TEMPLATE.md": "a", "pull_request_template.md": "b"}, []Template{{".github/PULL_REQUEST_TEMPLATE.md", "a"}}},
		"a choice":       {map[string]string{several + "bug.md": "a", several + "docs.md": "b"}, []Template{{several + "bug.md", "a"}, {several + "docs.md", "b"}}},
		"a default wins": {map[string]string{several + "bug.md": "a", "PULL_REQUEST_TEMPLATE": "b"}, []Template{{"PULL_REQUEST_TEMPLATE", "b"}}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fstest.MapFS{}
			for path, content := range c.files {
				tree[path] = &fstest.MapFile{Data: []byte(content)}
			}
			testutil.Equal(t, Templates(tree), c.want)
		})
	}
}
