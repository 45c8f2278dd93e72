package guidance

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	frontMatterBlock = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\z)`)
	// frontMatterEntry is a key with its line, and the indented lines or items below.
	frontMatterEntry = regexp.MustCompile(`(?m)^([\w-]+):(.*(?:\n(?:[ \t-].*)?$)*)`)
)

// frontMatter has the values of each key: one, or those of a list.
type frontMatter map[string][]string

func (f frontMatter) text(key string) string {
	return strings.Join(strings.Fields(strings.Join(f[key], " ")), " ")
}

// splitFrontMatter reads each key by itself. Many real files are not valid YAML,
// for a glob that starts with * or a colon in a description, and mean the plain text.
func splitFrontMatter(content string) (head frontMatter, body string) {
	block := frontMatterBlock.FindStringSubmatch(content)
	if block == nil {
		return nil, content
	}
	head = frontMatter{}
	for _, entry := range frontMatterEntry.FindAllStringSubmatch(block[1], -1) {
		key := entry[1]
		var one map[string]string
		var many map[string][]string
		switch {
		case yaml.Unmarshal([]byte(entry[0]), &one) == nil:
			head[key] = []string{one[key]}
		case yaml.Unmarshal([]byte(entry[0]), &many) == nil:
			head[key] = many[key]
		default:
			for line := range strings.Lines(strings.TrimSpace(entry[2])) {
				head[key] = append(head[key], strings.TrimPrefix(strings.TrimSpace(line), "- "))
			}
		}
	}
	return head, content[len(block[0]):]
}
