package ci

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxScript bounds how deep the parser can get. GitHub allows 21,000 characters in a step.
const maxScript = 64 << 10

// Statement is one top-level statement of a shell script. The sides of && are
// statements of their own.
type Statement struct {
	Line  string     // as it can be run by itself, in Dir
	Dir   string     // from the repository's root
	Calls [][]string // the words of each command in it, the outermost first
	// Portable means that it needs no variable and no earlier cd that Swarm
	// does not know, and that it fails when its commands do.
	Portable bool
	Exports  map[string]string // if it is an export, the variables that it gives a fixed value
}

// Parse splits a script that starts in dir and has the variables env. One that
// is not valid shell, or is longer than maxScript, has no statements.
func Parse(script, dir string, env map[string]string) []Statement {
	if len(script) > maxScript {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var exports strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if syntax.ValidName(name) {
			exports.WriteString(name + "=" + Quote(env[name]) + " ")
		}
	}
	var all []Statement
	dir = path.Clean(dir)
	for _, stmt := range splitAnd(file.Stmts...) {
		s := describe(stmt)
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 2 && s.Calls[0][0] == "cd" {
			if dir = path.Join(dir, s.Calls[0][1]); !s.Portable || path.IsAbs(s.Calls[0][1]) {
				dir = "/unknown"
			}
			continue
		} else if ok && !stmt.Negated {
			s.Line = exports.String() + s.Line
		}
		s.Dir, s.Portable = dir, s.Portable && fs.ValidPath(dir)
		all = append(all, s)
	}
	return all
}

func splitAnd(stmts ...*syntax.Stmt) (parts []*syntax.Stmt) {
	for _, stmt := range stmts {
		if both, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt {
			parts = append(parts, splitAnd(both.X, both.Y)...)
		} else {
			parts = append(parts, stmt)
		}
	}
	return parts
}

func describe(stmt *syntax.Stmt) Statement {
	var line strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&line, stmt) // a builder does not fail
	s := Statement{Line: line.String(), Portable: !stmt.Background}
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 0 {
		s.Portable = false // an assignment, for a later statement to judge
	}
	if export, ok := stmt.Cmd.(*syntax.DeclClause); ok && export.Variant.Value == "export" {
		s.Exports = fixedValues(export.Args)
	}
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			s.Portable = false
		case *syntax.BinaryCmd:
			s.Portable = s.Portable && node.Op != syntax.OrStmt
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				s.Calls = append(s.Calls, words(node))
			}
		}
		return true
	})
	return s
}

func fixedValues(assigns []*syntax.Assign) map[string]string {
	vars := map[string]string{}
	for _, a := range assigns {
		if a.Name != nil && a.Value != nil && !a.Append && isLiteral(a.Value.Parts) && !strings.HasPrefix(a.Value.Lit(), "~") {
			vars[a.Name.Value], _ = expand.Literal(&expand.Config{}, a.Value)
		}
	}
	return vars
}

// words returns a call's words without their quotes. One that only running the
// script could tell is empty.
func words(call *syntax.CallExpr) []string {
	list := make([]string, len(call.Args))
	for i, word := range call.Args {
		if isLiteral(word.Parts) {
			list[i], _ = expand.Literal(&expand.Config{}, word)
		}
	}
	return list
}

func isLiteral(parts []syntax.WordPart) bool {
	return !slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			return false
		case *syntax.DblQuoted:
			return !isLiteral(part.Parts)
		}
		return true
	})
}

// Quote returns each text as one word for the shell, with spaces between them.
func Quote(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i], _ = syntax.Quote(strings.ReplaceAll(text, "\x00", ""), syntax.LangBash) // it refuses only NUL
	}
	return strings.Join(quoted, " ")
}
