package githubsim

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"swarmbot/internal/sim/github/bare"
)

// Repo is a repository. Its default branch is main, unless that is renamed.
type Repo struct {
	ID int64

	s             *Server
	git           bare.Repo
	owner, name   string
	formerNames   []string
	defaultBranch string
	installation  *installation // nil if the App is not installed on it
	settings      Settings
	roles         map[string]string // by lower-case login
	refs          map[string]string
	pushedAt      time.Time
	signed        map[string]bool   // by commit
	lfs           map[string]string // content, by OID

	issues   []*Issue // by number, from 1
	pulls    map[int]*Pull
	comments []*Comment // of conversations and review threads
	reviews  []*Review
	checks   []*Check
}

// Settings are the options of a repository. They start as the zero value.
type Settings struct {
	Private    bool
	Archived   bool
	Fork       bool // it is shown as one, of no repository here
	NoDrafts   bool // its plan has no draft pull requests
	SignedOnly bool // every branch is protected from unsigned commits, which no ruleset shows
	NoSigning  bool // commits made through the API are not signed, as on some Enterprise Servers
	NoIssues   bool // issues are turned off
	NoRulesets bool // its plan has none
	Rulesets   []Ruleset
}

// CreateRepo makes the repository owner/name with one commit of files, or an
// empty one if there are none, and installs the App, if there is one, on owner.
// The login "maintainer" has write access.
func (s *Server) CreateRepo(fullName string, files map[string]string) (*Repo, error) {
	return s.createRepo(fullName, Change{Files: files}.entries())
}

// ImportRepo is CreateRepo with the files below dir, their modes and symlinks.
func (s *Server) ImportRepo(fullName, dir string) (*Repo, error) {
	entries, err := bare.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("importing %s: %w", dir, err)
	}
	return s.createRepo(fullName, entries)
}

func (s *Server) createRepo(fullName string, entries []bare.Entry) (*Repo, error) {
	defer s.change()()
	owner, name, ok := strings.Cut(fullName, "/")
	if existing, renamed := s.findRepo(fullName); !ok || (existing != nil && !renamed) {
		return nil, fmt.Errorf("creating %s: need an owner/name that is free", fullName)
	}
	s.account(owner).organisation = true
	r := &Repo{
		ID: s.nextID(), s: s, owner: owner, name: name, defaultBranch: "main",
		roles: map[string]string{"maintainer": "maintain"}, pulls: map[int]*Pull{}, signed: map[string]bool{}, lfs: map[string]string{},
	}
	var err error
	if r.git, err = bare.Init(filepath.Join(s.options.Dir, fmt.Sprint(r.ID, ".git"))); err == nil && len(entries) > 0 {
		_, err = r.push("maintainer", Change{Message: "Initial commit"}, entries)
	}
	if err != nil {
		return nil, fmt.Errorf("creating %s: %w", fullName, err)
	}
	s.repos = append(s.repos, r)
	if s.app != nil {
		s.install(owner)
	}
	return r, nil
}

func (s *Server) findRepo(fullName string) (found *Repo, renamed bool) {
	for _, r := range s.repos {
		if strings.EqualFold(r.fullName(), fullName) {
			return r, false
		}
		for _, former := range r.formerNames {
			if strings.EqualFold(former, fullName) {
				found = r
			}
		}
	}
	return found, found != nil
}

func (r *Repo) fullName() string { return r.owner + "/" + r.name }

// InstallationID returns the id of the installation that covers r, or 0.
func (r *Repo) InstallationID() int64 {
	defer r.s.view()()
	if r.installation == nil {
		return 0
	}
	return r.installation.id
}

// Configure replaces the settings.
func (r *Repo) Configure(settings Settings) {
	defer r.s.change()()
	r.settings = settings
}

// Grant gives login a role: admin, maintain, write, triage or read; "" for none.
func (r *Repo) Grant(login, role string) {
	defer r.s.change()()
	r.roles[strings.ToLower(r.s.account(login).login)] = role
}

func (r *Repo) role(login string) string {
	return cmp.Or(r.roles[strings.ToLower(login)], choose(r.settings.Private, "none", "read"))
}

// permission is a role as the API's older field shows it.
func (r *Repo) permission(login string) string {
	role := r.role(login)
	return cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
}

// Rename gives r another name under the same owner. The old one redirects
// until another repository takes it.
func (r *Repo) Rename(name string) {
	defer r.s.change()()
	r.formerNames, r.name = append(r.formerNames, r.fullName()), name
}

// Deselect takes r out of the App's installation.
func (r *Repo) Deselect() {
	defer r.s.change()()
	r.s.emitInstallation(r.installation, "installation_repositories", "removed", object{
		"repository_selection": "selected", "requester": nil,
		"repositories_added": []object{}, "repositories_removed": []object{r.stubJSON()},
	})
	r.installation = nil
}

// Change is a commit that a person pushes.
type Change struct {
	Branch  string // default main; a new branch starts from main
	Fork    bool   // the branch is in the person's fork
	Message string
	Files   map[string]string
	Delete  []string
	Pins    map[string]string // the commits of submodules, by path
}

func (c Change) entries() []bare.Entry {
	var entries []bare.Entry
	for _, path := range c.Delete {
		entries = append(entries, bare.Entry{Path: path})
	}
	for path, content := range c.Files {
		entries = append(entries, bare.Entry{Path: path, Mode: "100644", Data: []byte(content)})
	}
	for path, commit := range c.Pins {
		entries = append(entries, bare.Entry{Path: path, Mode: "160000", ID: commit})
	}
	return entries
}

// Push commits a change as login and returns the commit.
func (r *Repo) Push(login string, change Change) (string, error) {
	defer r.s.change()()
	return r.push(login, change, change.entries())
}

// branchRef keeps a fork's branches in the same repository, hidden from git's clients.
func branchRef(forkOwner, branch string) string {
	return choose(forkOwner == "", "refs/heads/", "refs/forks/"+forkOwner+"/") + branch
}

func (r *Repo) push(login string, change Change, entries []bare.Entry) (string, error) {
	ref := branchRef(choose(change.Fork, login, ""), cmp.Or(change.Branch, r.defaultBranch))
	old := r.git.Resolve(ref)
	commit, err := r.git.Write(r.commitBy(login, cmp.Or(change.Message, "Change files"), strings.Fields(cmp.Or(old, r.refs[branchRef("", r.defaultBranch)]))...), entries)
	if err != nil {
		return "", err
	}
	return commit, r.setRef(login, ref, commit, old)
}

func (r *Repo) commitBy(login, message string, parents ...string) bare.Commit {
	email := fmt.Sprintf("%d+%s@users.noreply.127.0.0.1", r.s.account(login).id, login)
	return bare.Commit{Author: login, Email: email, When: r.s.tick(), Message: message, Parents: parents}
}

func (r *Repo) setRef(login, ref, commit, old string) error {
	if _, err := r.git.Git("update-ref", ref, commit, old); err != nil {
		return err
	}
	return r.refsChanged(login)
}

// refsChanged updates pull requests and sends events after login has moved branches.
func (r *Repo) refsChanged(login string) error {
	refs, err := r.git.Refs()
	if err != nil {
		return err
	}
	before := r.refs
	r.refs, r.pushedAt = refs, r.s.clock
	for _, p := range r.pulls {
		if head := refs[branchRef(p.Fork, p.Head)]; p.Open && head != "" && head != p.HeadCommit {
			previous := p.HeadCommit
			if err := r.moveHead(p, head); err != nil {
				return err
			}
			r.emitPull(login, "synchronize", p, object{"before": previous, "after": head})
		}
	}
	for ref, commit := range refs {
		if strings.HasPrefix(ref, "refs/heads/") && before[ref] != commit && r.installation != nil {
			r.emit("check_suite", "requested", login, object{"check_suite": r.suiteJSON(r.s.app.slug, commit, "")})
		}
	}
	return nil
}

// Branches maps each branch to its commit.
func (r *Repo) Branches() map[string]string {
	defer r.s.view()()
	branches := map[string]string{}
	for ref, commit := range r.refs {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			branches[name] = commit
		}
	}
	return branches
}

// Git runs git in the repository and returns its trimmed output. It is for
// looking, as in Git("diff", "main...swarm/1"); Push makes changes.
func (r *Repo) Git(args ...string) (string, error) { return r.git.Git(args...) }

// File reads a file at a branch or commit.
func (r *Repo) File(rev, path string) (string, error) {
	data, err := r.git.File(rev, path)
	return string(data), err
}

// Signed reports whether GitHub signed the commit.
func (r *Repo) Signed(commit string) bool {
	defer r.s.view()()
	return r.signed[commit]
}
