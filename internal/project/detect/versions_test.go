package detect

import (
	"fmt"
	"maps"
	"testing"

	"swarmbot/internal/project"
	"swarmbot/internal/testutil"
)

func TestToolVersions(t *testing.T) {
	t.Parallel()
	const engines = `{"engines": {"node": ">=18"}, "scripts": {"test": "jest"}}`
	matrix := func(action, input, values string) string {
		return "on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    strategy: {matrix: {v: [" + values + "]}}\n" +
			"    steps: [{uses: " + action + "@v1, with: {" + input + ": '${{ matrix.v }}'}}]"
	}
	nodeWith := func(more files) files {
		tree := files{"package.json": engines}
		maps.Copy(tree, more)
		return tree
	}
	for name, c := range map[string]struct {
		files files
		want  []string // name, need, prefer, source
	}{
		"engines":        {nodeWith(nil), []string{"node [>=18] [] package.json"}},
		"nvmrc":          {nodeWith(files{".nvmrc": "# pinned\r\nv22.1.0\r\n"}), []string{"node [22] [22.1.0] .nvmrc"}},
		"a release name": {nodeWith(files{".nvmrc": "lts/iron"}), []string{"node [20] [20] .nvmrc"}},
		"any version":    {nodeWith(files{".nvmrc": "lts/*"}), []string{"node [>=18] [] package.json"}},
		"asdf":           {nodeWith(files{".tool-versions": "nodejs 21.2.0 20\nruby 3.3.0"}), []string{"node [21] [21.2.0] .tool-versions"}},
		"mise":           {nodeWith(files{"mise.toml": "[tools]\nnode = {version = '23'}"}), []string{"node [23] [23] mise.toml"}},
		"the config wins": {nodeWith(files{".nvmrc": "22", ".github/swarm.yml": "tools: {node: 20.10, deno: 2}"}),
			[]string{"node [20.10] [] .github/swarm.yml", "deno [2] [] .github/swarm.yml"}},
		"the matrix": {nodeWith(files{workflowFile: matrix("actions/setup-node", "node-version", "18.x, 'lts/*', 22, 9")}),
			[]string{"node [>=18] [22 18.x 9] " + workflowFile}},
		"a file that CI names": {nodeWith(files{"v.txt": "21\n", workflowFile: matrix("actions/setup-node", "node-version-file", "v.txt")}),
			[]string{"node [>=18] [21] " + workflowFile}},
		"a devcontainer": {nodeWith(files{".devcontainer.json": "// ours\n" + `{"features": {"ghcr.io/devcontainers/features/node:1": {"version": "21"},}}`}),
			[]string{"node [>=18] [21] .devcontainer.json"}},
		"bun": {files{"package.json": `{"packageManager": "bun@1.2.20+sha", "scripts": {"test": "bun test"}}`},
			[]string{"node [] [] package.json optional", "bun [1] [1.2.20] package.json"}},
		"pnpm by its lock file": {files{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
			[]string{"node [] [] package.json", "pnpm [8] [] pnpm-lock.yaml"}},
		"a declared pnpm": {files{"package.json": `{"packageManager": "pnpm@8.6.0"}`, "pnpm-lock.yaml": "", ".nvmrc": "20"},
			[]string{"node [20] [20] .nvmrc", "pnpm [8.6.0 || >=10] [] package.json"}},
		"pnpm on an old Node": {files{"package.json": `{"packageManager": "pnpm@6.32.3"}`, "pnpm-lock.yaml": "",
			workflowFile: matrix("actions/setup-node", "node-version", "14, 16")},
			[]string{"node [] [16 14] " + workflowFile, "pnpm [6.32.3 || 7] [] package.json"}},
		"python": {files{"pyproject.toml": "[project]\nrequires-python = '~=3.10, !=3.11.*'", "uv.lock": "",
			workflowFile: matrix("actions/setup-python", "python-version", "3.10, 3.15-dev, 3.13t, pypy-3.11, 3.9")},
			[]string{"python [^3.10, !=3.11.*] [3.10 3.9] " + workflowFile, "uv [>=0.6] [] uv.lock optional"}},
		"go modules add up": {files{"go.mod": goModDeps, "b/go.mod": "go 1.24.1", "b/b_test.go": ""}, []string{"go [>=1.22 >=1.24.1] [] go.mod"}},
		"rust, pinned":      {files{"Cargo.toml": "", "rust-toolchain.toml": "[toolchain]\nchannel = '1.80.1'"}, []string{"rust [1.80] [1.80.1] rust-toolchain.toml"}},
		"rust, stable": {files{"Cargo.toml": "[package]\nrust-version = '1.60'", workflowFile: matrix("dtolnay/rust-toolchain", "toolchain", "1.60.0, stable")},
			[]string{"rust [>=1.60] [] Cargo.toml"}},
		"gradle": {files{"build.gradle": "", "src/test/A.java": "", ".java-version": "1.8", "gradle/wrapper/gradle-wrapper.properties": "gradle-8.5-bin.zip"},
			[]string{"java [8] [8] .java-version", "gradle [8] [8.5] gradle/wrapper/gradle-wrapper.properties"}},
		"an old gradle": {files{"build.gradle": "", "src/test/A.java": "", "gradle/wrapper/gradle-wrapper.properties": "gradle-6.3-bin.zip"},
			[]string{"java [<16] [] gradle/wrapper/gradle-wrapper.properties", "gradle [6] [6.3] gradle/wrapper/gradle-wrapper.properties"}},
		"configured commands": {files{".github/swarm.yml": "verify: make it", "Makefile": "it:\n\t@cargo test"},
			[]string{"make [] [] .github/swarm.yml optional", "rust [] [] Makefile optional"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, tool := range planOf(t, c.files).Tools {
				got = append(got, fmt.Sprint(tool.Name, " ", tool.Need, tool.Prefer, " ", tool.Source, map[bool]string{true: " optional"}[tool.Optional]))
			}
			testutil.Equal(t, got, c.want)
		})
	}
}

func TestVersionThatCannotBeProvidedIsNamed(t *testing.T) {
	t.Parallel()
	testutil.Contains(t, planOf(t, files{"Cargo.toml": "", "rust-toolchain": "nightly\n"}).Notes[0], "rust-toolchain: Swarm cannot provide rust nightly", "under tools")
}

func TestImage(t *testing.T) {
	t.Parallel()
	const file = ".devcontainer/devcontainer.json"
	tree := files{file: `{"image": "r.example/dev:1", "initializeCommand": "x"}`}
	testutil.Equal(t, planOf(t, tree).Image, project.Image{Ref: "r.example/dev:1", Source: file, Optional: true})
	testutil.Equal(t, planOf(t, files{file: `{"image": "${localEnv:X}"}`}).Image, project.Image{})
	tree[".github/swarm.yml"] = "image: r.example/ci:7"
	testutil.Equal(t, planOf(t, tree).Image, project.Image{Ref: "r.example/ci:7", Source: ".github/swarm.yml"})
}
