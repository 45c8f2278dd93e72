package config

import "strings"

// ReviewRule is what the maintainers want checked in some files.
type ReviewRule struct {
	Paths        []string `yaml:"paths"` // none: every file
	Instructions string   `yaml:"instructions"`
}

// Covers reports whether the rule is for the file at path.
func (r ReviewRule) Covers(path string) bool { return len(r.Paths) == 0 || matchesAny(r.Paths, path) }

// Ignores reports whether the file at path needs no review.
func (r Review) Ignores(path string) bool { return matchesAny(r.Ignore, path) }

func (r *Review) validate(d *decoder) {
	r.FailOn = strings.ToLower(r.FailOn)
	d.checkChoice("review.fail_on", r.FailOn, severities...)
	for i, glob := range r.Ignore {
		d.checkGlob(index("review.ignore", i), glob)
	}
	for i, rule := range r.Rules {
		key := index("review.rules", i)
		if strings.TrimSpace(rule.Instructions) == "" {
			d.failf(key, "a rule needs instructions: what a reviewer should check in these files")
		}
		for j, glob := range rule.Paths {
			d.checkGlob(index(join(key, "paths"), j), glob)
		}
	}
}
