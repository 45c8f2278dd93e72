package guidance

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
)

// maxListed is how many pointers of one kind a prompt has.
const maxListed = 50

var (
	skillDirs = []string{".agents/skills", ".claude/skills", ".github/skills"}
	// contributingDirs are where GitHub looks, in its order.
	contributingDirs = []string{".github", ".", "docs"}
)

// overview is what every prompt has.
type overview struct {
	Rules        string
	Scoped       pointers
	Skills       pointers
	Contributing string
}

type pointers struct {
	Listed []pointer
	More   int
}

type pointer struct{ Path, About string }

func (p *pointers) add(name, about string) {
	if len(p.Listed) == maxListed {
		p.More++
	} else {
		p.Listed = append(p.Listed, pointer{name, about})
	}
}

// General returns the rules that hold everywhere, and says which others exist.
// It is empty if the repository has no guidance.
func (l *Library) General() (string, error) {
	o, err := l.overview()
	return message.Render("project/guidance", o), err
}

// HasScoped reports whether For can return anything.
func (l *Library) HasScoped() bool {
	o, _ := l.overview() // General reports the error
	return len(o.Scoped.Listed) > 0
}

// HasPointers reports whether General names files that are to be read when they are needed.
func (l *Library) HasPointers() bool {
	o, _ := l.overview() // likewise
	return len(o.Scoped.Listed)+len(o.Skills.Listed) > 0 || o.Contributing != ""
}

func (l *Library) readOverview(paths []string) (o overview) {
	if rules := l.general(); len(rules) == 1 {
		o.Rules = rules[0].Text
	} else {
		o.Rules = Render(rules, MaxText)
	}
	l.listSkills(&o.Skills)
	for _, f := range l.patterned() {
		if f.globs == nil {
			o.Skills.add(f.path, f.description)
		} else if !f.everywhere() {
			o.Scoped.add(f.path, strings.Join(f.globs, ", "))
		}
	}
	dirs := map[string]bool{}
	for _, name := range paths {
		if slices.Contains(directoryFiles, path.Base(name)) && !slices.Contains(rootFiles, name) {
			dirs[path.Dir(name)] = true
		}
	}
	for _, dir := range shallowFirst(dirs) {
		for _, name := range directoryFiles {
			if name = dir + "/" + name; !l.linksToSibling(name) && l.HasFile(name) {
				o.Scoped.add(l.resolve(name), dir+"/")
			}
		}
	}
	o.Contributing = l.findContributing()
	return o
}

// resolve follows name if it is a link, so that git can show the file too.
func (l *Library) resolve(name string) string {
	if target, err := fs.ReadLink(l.files, name); err == nil {
		return path.Join(path.Dir(name), target)
	}
	return name
}

func (l *Library) linksToSibling(name string) bool {
	target := l.resolve(name)
	return target != name && path.Dir(target) == path.Dir(name) && slices.Contains(directoryFiles, path.Base(target))
}

func (l *Library) listSkills(list *pointers) {
	seen := map[string]bool{}
	for _, dir := range skillDirs {
		entries, _ := fs.ReadDir(l.files, dir) // most repositories lack it
		for _, entry := range entries {
			name := l.resolve(path.Join(l.resolve(dir), entry.Name())) + "/SKILL.md"
			content, err := l.Read(name)
			head, _ := splitFrontMatter(content)
			skill := cmp.Or(head.text("name"), entry.Name())
			if err == nil && !seen[skill] && head.text("disable-model-invocation") != "true" {
				seen[skill] = true
				list.add(name, head.text("description"))
			}
		}
	}
}

func (l *Library) findContributing() string {
	for _, dir := range contributingDirs {
		entries, _ := fs.ReadDir(l.files, dir) // it need not exist
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); strings.ToLower(entry.Name()) {
			case "contributing", "contributing.md", "contributing.rst", "contributing.adoc", "contributing.txt":
				if l.HasFile(name) {
					return l.resolve(name)
				}
			}
		}
	}
	return ""
}

// Render returns rules as text, with at most limit characters of theirs. If
// they are longer, the longest are cut, each with a mark, and none is left out.
func Render(rules []Rule, limit int) string {
	sizes := make([]int, len(rules))
	for i, r := range rules {
		sizes[i] = utf8.RuneCountInString(r.Text)
	}
	slices.Sort(sizes)
	share := limit
	for i, size := range sizes {
		if share = limit / (len(sizes) - i); size > share {
			break
		}
		limit -= size
	}
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Text = text.Middle(rules[i].Text, share)
	}
	return message.Render("project/guidance-rules", rules)
}
