package github_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"swarmbot/internal/github"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

const someUUID = "0a1b2c3d-0000-4000-8000-123456789abc"

func TestAttachmentLinks(t *testing.T) {
	w := setup(t)
	for web, links := range map[string][]string{
		"https://github.com": {
			"https://github.com/user-attachments/assets/" + someUUID, "https://github.com/acme/shop/assets/12/" + someUUID,
			"https://github.com/user-attachments/files/7/build.1.log", "https://github.com/acme/shop/files/7/a%20b.txt",
			"https://user-images.githubusercontent.com/12/34-" + someUUID + ".png",
		},
		"https://git.example.com": {
			"https://git.example.com/user-attachments/assets/" + someUUID, "https://git.example.com/storage/user/5/files/" + someUUID,
			"https://media.git.example.com/user/5/files/" + someUUID,
		},
	} {
		cfg := w.sim.Config()
		cfg.WebURL = web
		app := testutil.Must(github.NewApp(cfg, secret.New()))(t)
		text := fmt.Sprintf("![](%s) <img src=\"%[1]s\"> %s. ", links[0], strings.Join(links, ", ")) +
			web + ".example.org/user-attachments/assets/" + someUUID + " https://example.org/a.png " + web + "/acme/shop/blob/main/a.png"
		testutil.Equal(t, app.AttachmentLinks(text), links)
	}
}

func TestPrivateImagesComeThroughSignedAddresses(t *testing.T) {
	w := setup(t)
	ctx, pr := t.Context(), w.pull(t)
	inIssue, inReview, file := w.shop.AttachImage("first"), w.shop.AttachImage("second"), w.shop.AttachFile("a.log", "third")
	w.shop.Comment("maintainer", 1, "![]("+inIssue+") [a.log]("+file+")")
	testutil.Must(w.shop.Review("maintainer", pr.Number, githubsim.NewReview{State: "commented", Body: `<img src="` + inReview + `">`}))(t)
	download := func(address string) string {
		data, err := w.app.Attachment(ctx, address)
		if err != nil {
			return err.Error()
		}
		return string(data)
	}
	testutil.Equal(t, []string{download(inIssue), download(file)}, []string{"first", "third"})

	w.shop.Configure(githubsim.Settings{Private: true})
	testutil.Must(w.repo.Comments(ctx, 1))(t) // now cached, without body_html
	links := []string{inIssue, inReview, file}
	signed := testutil.Must(w.repo.SignedImages(ctx, 1, false, links))(t)
	testutil.Equal(t, len(signed), 1)
	testutil.Equal(t, []string{download(inIssue), download(signed[inIssue])}, []string{"GitHub answered HTTP 404", "first"})
	testutil.Equal(t, download(testutil.Must(w.repo.SignedImages(ctx, pr.Number, true, links))(t)[inReview]), "second")
}

func TestAttachmentsComeFromNoOtherHost(t *testing.T) {
	w := setup(t)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another host was asked for %s", r.URL) }))
	defer other.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/user-attachments/files/1/away":
			http.Redirect(w, r, other.URL+"/storage/a", http.StatusFound)
		case "/user-attachments/files/1/private":
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			w.Header().Set("Content-Length", fmt.Sprint(github.MaxAttachment+1))
		}
	}))
	defer site.Close()
	cfg := w.sim.Config()
	cfg.WebURL = site.URL
	app := testutil.Must(github.NewApp(cfg, secret.New()))(t)
	defer app.Close()
	for address, want := range map[string]string{
		other.URL + "/user-attachments/files/1/a":      "not on GitHub's hosts",
		site.URL + "/user-attachments/files/1/away":    "not on GitHub's hosts",
		site.URL + "/user-attachments/files/1/private": "needs a sign-in",
		site.URL + "/../../files/1/a":                  "not on GitHub's hosts",
		site.URL + "/user-attachments/files/1/large":   "larger than 25 MB",
	} {
		testutil.Contains(t, fmt.Sprint(second(app.Attachment(t.Context(), address))), want)
	}
}
