package demo

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	modelsim "swarmbot/internal/sim/model"
)

var (
	//go:embed project.txtar
	projectArchive []byte
	//go:embed scene.txtar
	sceneArchive []byte
)

// unpack returns the files of an archive that lie below dir, by their paths in it.
func unpack(archive []byte, dir string) map[string]string {
	files := map[string]string{}
	for _, f := range txtar.Parse(archive).Files {
		if name, ok := strings.CutPrefix(f.Name, dir); ok {
			files[name] = string(f.Data)
		}
	}
	return files
}

// scriptedModel answers for the planner and the agents. Only their replies are
// scripted: the tools that they call really run.
func scriptedModel() modelsim.Script {
	cells := unpack(sceneArchive, "planner/")
	return modelsim.Route(
		modelsim.When("# Resolve a merge conflict", agent("conflict/", "Kept both new exports.")),
		modelsim.When("Strip hyphens from the ends", agent("slug/", "`slugify()` now strips hyphens from both ends.\n<commit>Strip hyphens from both ends of a slug</commit>")),
		modelsim.When("It goes in textkit/excerpt.py", agent("excerpt/", "Added and exported `excerpt()`.\n<commit>Add excerpt()</commit>")),
		modelsim.When("It goes in textkit/reading.py", agent("reading/", "Added and exported `reading_minutes()`.\n<commit>Add reading_minutes()</commit>")),
		modelsim.Otherwise(modelsim.Turns(
			modelsim.Python(cells["look.py"]), modelsim.Python(cells["work.py"]), modelsim.Python(cells["finish.py"]),
		)),
	)
}

// agent reads a file, writes the scene's files below dir, tests, and reports.
func agent(dir, report string) modelsim.Script {
	replies := []modelsim.Reply{modelsim.Call("read_file", map[string]any{"path": "textkit/__init__.py"})}
	files := unpack(sceneArchive, dir)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		replies = append(replies, modelsim.Call("write_file", map[string]any{"path": path, "content": files[path]}))
	}
	replies = append(replies, modelsim.Call("shell", map[string]any{"command": "python3 -m unittest"}), modelsim.Say(report))
	return modelsim.Turns(replies...)
}
