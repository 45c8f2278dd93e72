package detect

import (
	"testing"

	"swarmbot/internal/testutil"
)

func TestTestsGetTheVariablesOfTheirScript(t *testing.T) {
	t.Parallel()
	repo := files{
		"requirements.txt": "pytest\n", "test_a.py": "def test_a(): pass\n",
		workflowFile:      workflow("bash scripts/docs.sh", "uv run bash scripts/test.sh", "export DATABASE=postgres\npytest"),
		"scripts/docs.sh": "export THEME=dark\nmkdocs build\n",
		"scripts/test.sh": "set -e\nexport WIDTH=3000 NAME='a b' PATH=$PWD:$PATH CACHE=~/x\nif [ -d v ]; then export PREFIX=v; fi\npytest --cov \"$@\"\nexport LATE=1\n",
	}
	testutil.Equal(t, planOf(t, repo).Env, map[string]string{"WIDTH": "3000", "NAME": "a b"})

	repo[".github/swarm.yml"] = "verify: pytest"
	testutil.Equal(t, planOf(t, repo).Env, map[string]string{})
}
