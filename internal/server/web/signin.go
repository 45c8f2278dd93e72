package web

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/config"
	"swarmbot/internal/server/web/page"
)

const (
	stateCookie = "swarm_signin"
	stateLife   = 10 * time.Minute
	linkLife    = 15 * time.Minute
)

type signInView struct {
	Next      string
	GitHubURL string // empty where nobody can sign in with GitHub
	Refusal   string // picks the words in signin.html
	Detail    string
}

var signInPage = page.New[signInView]("signin.html")

// SignInLink returns an address that signs whoever opens it in as the admin and
// shows them path. It lasts a quarter of an hour or, once it has been opened,
// until the admin signs out. It does not reveal the token.
func SignInLink(cfg *config.Server, path string) string {
	return cfg.PublicURL + linkPath(cfg, path, false)
}

// SignInOnce is SignInLink for a redirect: it works once, and has no host.
func SignInOnce(cfg *config.Server, path string) string { return linkPath(cfg, path, true) }

func linkPath(cfg *config.Server, path string, once bool) string {
	link := newTicket(path, rand.Text(), linkLife)
	link.Once = once
	return "/signin/link?t=" + link.seal(linkKey(cfg))
}

func linkKey(cfg *config.Server) []byte { return derive([]byte(cfg.AdminToken), "link") }

var ownPage = regexp.MustCompile(`^/(install|overview|schedules|dismissed|runs(/[\w-]+)?)$`)

// destination returns next if it is one of our pages, so that signing in never leads elsewhere.
func destination(next string) string {
	given, err := url.Parse(next)
	if err != nil || given.Scheme != "" || given.Host != "" || !ownPage.MatchString(given.Path) {
		return "/runs"
	}
	return (&url.URL{Path: given.Path, RawQuery: given.Query().Encode(), Fragment: given.Fragment}).String()
}

func (d *Dashboard) signInPage(c echo.Context) error {
	return d.askToSignIn(c, http.StatusOK, signInView{Next: c.QueryParam("next")})
}

func (d *Dashboard) askToSignIn(c echo.Context, status int, view signInView) error {
	if view.Next = destination(view.Next); d.hasOAuth() {
		// GitHub returns to the public address, so that is where the state's cookie must be.
		view.GitHubURL = d.Config.PublicURL + "/signin/github"
	}
	return signInPage.Render(c, status, d.Secrets, page.Frame{}, view)
}

func (d *Dashboard) hasOAuth() bool {
	return d.Config.PublicURL != "" && d.Config.GitHub.ClientID != "" && d.Config.GitHub.ClientSecret != ""
}

func (d *Dashboard) signInWithToken(c echo.Context) error {
	form := c.Request().PostFormValue
	if !page.Matches(strings.TrimSpace(form("token")), d.Config.AdminToken) {
		d.Log.Warn("wrong admin token", "address", c.Request().RemoteAddr)
		return d.askToSignIn(c, http.StatusUnauthorized, signInView{Next: form("next"), Refusal: "token"})
	}
	return d.beginSession(c, "", nil, form("next"))
}

func (d *Dashboard) signInWithLink(c echo.Context) error {
	link, ok := unseal(linkKey(d.Config), c.QueryParam("t"))
	if !ok {
		return d.askToSignIn(c, http.StatusUnauthorized, signInView{Refusal: "link"})
	}
	ctx := c.Request().Context()
	if fresh, err := d.Store.UseLink(ctx, link.Nonce, link.Once); err != nil {
		return err
	} else if fresh {
		return d.beginSession(c, "", nil, link.Subject)
	}
	if v, err := d.session(ctx, page.Cookie(c, sessionCookie)); err != nil {
		return err
	} else if v.admin {
		return c.Redirect(http.StatusSeeOther, destination(link.Subject))
	}
	return d.askToSignIn(c, http.StatusUnauthorized, signInView{Next: link.Subject, Refusal: "link"})
}

func (d *Dashboard) leaveForGitHub(c echo.Context) error {
	if !d.hasOAuth() {
		return errNotFound
	}
	state := newTicket(destination(c.QueryParam("next")), rand.Text(), stateLife)
	page.SetCookie(c, stateCookie, state.seal(derive(d.key, "state")), stateLife)
	return c.Redirect(http.StatusSeeOther, d.App.SignInURL(d.Config.PublicURL+CallbackPath, state.Nonce))
}

func (d *Dashboard) signInWithGitHub(c echo.Context) error {
	state, _ := unseal(derive(d.key, "state"), page.Cookie(c, stateCookie))
	page.SetCookie(c, stateCookie, "", -time.Second)
	refuse := func(status int, refusal, detail string) error {
		return d.askToSignIn(c, status, signInView{Next: state.Subject, Refusal: refusal, Detail: detail})
	}
	if !page.Matches(c.QueryParam("state"), state.Nonce) || c.QueryParam("code") == "" {
		return refuse(http.StatusUnauthorized, "unfinished", "")
	}
	visitor, err := d.App.SignIn(c.Request().Context(), d.Config.PublicURL+CallbackPath, c.QueryParam("code"))
	if err != nil || visitor.Login == "" {
		d.Log.Warn("signing in with GitHub failed", "error", err)
		return refuse(http.StatusUnauthorized, "github", "")
	}
	var repos []int64
	for _, repo := range visitor.Writable {
		repos = append(repos, repo.ID)
	}
	if len(repos) == 0 {
		return refuse(http.StatusForbidden, "stranger", visitor.Login)
	}
	return d.beginSession(c, visitor.Login, repos, state.Subject)
}
