package githubsim

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"

	"swarmbot/internal/sim/github/rest"
)

// upload is a file that somebody has dropped into a comment.
type upload struct {
	repo            *Repo
	link, stored    string // the paths of its address in Markdown, and of its content
	content, secret string
}

// AttachImage uploads an image, and returns the address that GitHub puts into the comment.
func (r *Repo) AttachImage(content string) string {
	return r.attach(content, func(_ int64, uuid string) string { return "/user-attachments/assets/" + uuid })
}

// AttachFile is AttachImage for any other file.
func (r *Repo) AttachFile(name, content string) string {
	return r.attach(content, func(id int64, _ string) string { return fmt.Sprintf("/user-attachments/files/%d/%s", id, name) })
}

func (r *Repo) attach(content string, link func(id int64, uuid string) string) string {
	defer r.s.change()()
	id := r.s.nextID()
	uuid := fmt.Sprintf("%08x-0000-4000-8000-%012x", id, id)
	u := &upload{repo: r, link: link(id, uuid), stored: "/storage/user/1/files/" + uuid, content: content, secret: rand.Text()}
	r.s.uploads = append(r.s.uploads, u)
	return r.s.URL + u.link
}

func (u *upload) signed() string { return u.repo.s.URL + u.stored + "?v=1&token=" + u.secret }

// followUpload opens a private repository's upload to no token, as on GitHub.
func followUpload(c *call) reply {
	u := first(c.s.uploads, func(u *upload) bool { return u.link == c.path })
	if u == nil || u.repo.settings.Private {
		return rest.NotFound()
	}
	return rest.Redirect(http.StatusFound, u.signed())
}

// getUpload names no type, since a client must go by the bytes.
func getUpload(c *call) reply {
	u := first(c.s.uploads, func(u *upload) bool { return u.stored == c.path && u.secret == c.Query("token") })
	switch {
	case c.Header.Get("Authorization") != "":
		return rest.Refuse(http.StatusBadRequest, "Only one auth mechanism allowed")
	case u == nil:
		return rest.NotFound()
	}
	return rest.Raw(http.StatusOK, "application/octet-stream", []byte(u.content))
}

var shownImage = regexp.MustCompile(`(?:!\[[^\]]*\]\(|<img [^>]*src=")([^)"]+)`)

// withHTML adds body_html to an object, or to each of a list, if the client has asked
// for it. That has only the body's images, and those of this repository's uploads signed.
func (c *call) withHTML(answer reply) reply {
	var value any
	if !strings.Contains(c.Header.Get("Accept"), ".full+json") || answer.Status != http.StatusOK || json.Unmarshal(answer.Body, &value) != nil {
		return answer
	}
	defer c.s.view()()
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		fields, rendered := item.(map[string]any), ""
		body, _ := fields["body"].(string)
		for _, image := range shownImage.FindAllStringSubmatch(body, -1) {
			address := image[1]
			if u := first(c.s.uploads, func(u *upload) bool { return u.repo == c.repo && c.s.URL+u.link == address }); u != nil {
				address = u.signed()
			}
			rendered += `<img alt="" src="` + html.EscapeString(address) + `" style="max-width: 100%;">`
		}
		fields["body_html"] = "<p>" + rendered + "</p>"
	}
	answer.Body = rest.Encode(value)
	return answer
}
