package githubsim

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/github"
	"swarmbot/internal/sim/github/rest"
	"swarmbot/internal/sim/github/rules"
)

// The pages that a browser passes through: registering, installing and signing in.
var webRoutes = []route{
	rest.On("GET /user-attachments/**", anyone, followUpload),
	rest.On("GET /storage/**", anyone, getUpload),
	rest.On("POST (?:/organizations/*)?/settings/apps/new", anyone, registerPage),
	rest.On("GET /apps/*/installations/new", anyone, installPage),
	rest.On("POST /apps/*/installations/new", anyone, installPage),
	rest.On("GET /login/oauth/authorize", anyone, signInPage),
	rest.On("POST /login/oauth/authorize", anyone, signInPage),
	rest.On("POST /login/oauth/access_token", anyone, rest.Decoded(exchangeCode)),
}

func (c *call) serveWeb() reply {
	defer c.s.change()()
	if r, found := rest.Match(c.Call, webRoutes, c.path); found {
		return r.Handle(c)
	}
	return rest.NotFound()
}

// form is a page that posts back to its own address.
type form struct {
	Title        string
	Manifest     string // passed along unseen
	Field, Value string
	Button       string // none for a page that only says something
}

var formPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><title>GitHub stand-in</title>
<h1>{{.Title}}</h1>
{{if .Button}}<form method="post">
<input type="hidden" name="manifest" value="{{.Manifest}}">
<label>{{.Field}} <input id="{{.Field}}" name="{{.Field}}" value="{{.Value}}"></label>
<button id="submit">{{.Button}}</button>
</form>{{end}}
`))

func (f form) reply(status int) reply {
	var page bytes.Buffer
	if err := formPage.Execute(&page, f); err != nil {
		return rest.Failed(err)
	}
	return rest.Raw(status, "text/html; charset=utf-8", page.Bytes())
}

// sendBack redirects the browser to the App's server.
func sendBack(address string, query url.Values) reply {
	return rest.Redirect(http.StatusFound, address+choose(strings.Contains(address, "?"), "&", "?")+query.Encode())
}

func registerPage(c *call) reply {
	var manifest github.Manifest
	if err := json.Unmarshal([]byte(c.Field("manifest")), &manifest); err != nil {
		return form{Title: "Invalid GitHub App configuration: " + err.Error()}.reply(http.StatusUnprocessableEntity)
	}
	manifest.Name = cmp.Or(c.Field("name"), manifest.Name)
	if problem := rules.Manifest(manifest); problem != "" {
		return form{Title: "Invalid GitHub App configuration: " + problem}.reply(http.StatusUnprocessableEntity)
	}
	if c.Field("name") == "" {
		return form{"Create GitHub App", c.Field("manifest"), "name", manifest.Name, "Create GitHub App"}.reply(http.StatusOK)
	}
	a, err := c.s.newApp(cmp.Or(c.Args[0], c.s.options.Owner), manifest)
	if err != nil {
		return rest.Failed(err)
	}
	code := rand.Text()
	c.s.pending[code] = a
	return sendBack(manifest.RedirectURL, url.Values{"code": {code}, "state": {c.Query("state")}})
}

func convertManifest(c *call) reply {
	a := c.s.pending[c.Args[0]]
	if a == nil {
		return rest.NotFound()
	}
	delete(c.s.pending, c.Args[0])
	c.s.app = a
	return rest.Created(c.s.appJSON(a.slug).Plus(object{
		"pem": a.pem(), "webhook_secret": a.webhookSecret, "client_id": a.clientID, "client_secret": a.clientSecret,
	}))
}

func installPage(c *call) reply {
	a := c.s.app
	if a == nil || a.slug != c.Args[0] {
		return rest.NotFound()
	}
	owner := c.Field("account")
	switch {
	case owner == "":
		return form{Title: "Install " + a.Name, Field: "account", Value: a.owner, Button: "Install"}.reply(http.StatusOK)
	case owner != a.owner && !a.Public:
		return form{Title: "A private App installs only on its owner"}.reply(http.StatusForbidden)
	}
	if in := c.s.install(owner); a.SetupURL != "" {
		return sendBack(a.SetupURL, url.Values{"installation_id": {fmt.Sprint(in.id)}, "setup_action": {"install"}})
	}
	return form{Title: a.Name + " is installed"}.reply(http.StatusOK)
}

// grant is a user's consent, until its code is exchanged.
type grant struct{ login, callback string }

// signInPage asks for a login and no password.
func signInPage(c *call) reply {
	a, callback, login := c.s.app, c.Query("redirect_uri"), c.Field("login")
	switch {
	case a == nil || c.Query("client_id") != a.clientID:
		return rest.NotFound()
	case !slices.Contains(a.CallbackURLs, callback):
		return form{Title: "The redirect_uri is not associated with this application"}.reply(http.StatusBadRequest)
	case login == "":
		return form{Title: "Sign in to " + a.Name, Field: "login", Button: "Authorize"}.reply(http.StatusOK)
	}
	code := rand.Text()
	c.s.signIns[code] = grant{c.s.account(login).login, callback}
	return sendBack(callback, url.Values{"code": {code}, "state": {c.Query("state")}})
}

func exchangeCode(c *call, request map[string]string) reply {
	a, g := c.s.app, c.s.signIns[request["code"]]
	delete(c.s.signIns, request["code"])
	switch {
	case a == nil || request["client_id"] != a.clientID || request["client_secret"] != a.clientSecret:
		return rest.OK(object{"error": "incorrect_client_credentials", "error_description": "The client_id and/or client_secret passed are incorrect."})
	case g.login == "" || g.callback != request["redirect_uri"]:
		return rest.OK(object{"error": "bad_verification_code", "error_description": "The code passed is incorrect or expired."})
	}
	value := "ghu_" + rand.Text()
	c.s.tokens[value] = &token{user: g.login, expires: time.Now().Add(8 * time.Hour)}
	return rest.OK(object{"access_token": value, "token_type": "bearer"})
}
