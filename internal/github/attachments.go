package github

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// MaxAttachment is the most that GitHub takes of a file that is no video.
const MaxAttachment = 25 << 20

// maxRenderedPages is how many pages of one list are searched for signed addresses.
const maxRenderedPages = 10

const uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	assetID     = regexp.MustCompile(`[/-](` + uuidPattern + `)(?:\.\w+)?$`)
	imageSource = regexp.MustCompile(`<img [^>]*?\bsrc="([^"]+)"`)

	// dotComStorage is where github.com redirects a download to.
	dotComStorage = []string{
		"objects.githubusercontent.com",
		"github-production-user-asset-6210df.s3.amazonaws.com", "github-production-repository-file-5c1aeb.s3.amazonaws.com",
	}
)

// attachmentPatterns know the addresses of one GitHub's uploads.
type attachmentPatterns struct {
	link    *regexp.Regexp // any of them, in a text; the first group is set for a file, and not for an image or a video
	storage []string       // further hosts, to which a download may be redirected
}

func newAttachmentPatterns(web *url.URL) attachmentPatterns {
	scheme, host := regexp.QuoteMeta(web.Scheme+"://"), regexp.QuoteMeta(strings.ToLower(web.Host))
	const repository = `[\w.-]+/[\w.-]+`
	forms := []string{
		`(` + host + `/(?:user-attachments|` + repository + `)/files/\d+/[\w.%+~@=-]*\w)`,
		host + `/(?:user-attachments/assets|` + repository + `/assets/\d+)/` + uuidPattern,
	}
	var storage []string
	if host == `github\.com` {
		forms = append(forms, `(?:private-)?user-images\.githubusercontent\.com/\d+/[\w-]+\.\w+`)
		storage = dotComStorage
	} else { // an Enterprise Server without and with subdomain isolation, or ghe.com
		forms = append(forms, `(?:`+host+`/storage|(?:media|objects-origin)\.`+host+`)/[\w/-]+`+uuidPattern+`(?:\.\w+)?`)
		storage = []string{"media." + web.Host, "objects-origin." + web.Host}
	}
	return attachmentPatterns{regexp.MustCompile(scheme + `(?:` + strings.Join(forms, "|") + `)`), storage}
}

// match reports whether u, but for its query, is the address of an upload, and whether that is an image or a video.
func (p attachmentPatterns) match(u *url.URL) (found, asset bool) {
	bare := u.Scheme + "://" + u.Host + u.EscapedPath()
	groups := p.link.FindStringSubmatch(bare)
	found = groups != nil && groups[0] == bare && u.User == nil && path.Clean(u.Path) == u.Path
	return found, found && groups[1] == ""
}

func (p attachmentPatterns) allows(web, u *url.URL) bool {
	found, _ := p.match(u)
	return found || u.Scheme == web.Scheme && slices.Contains(p.storage, u.Host) ||
		u.Scheme == web.Scheme && u.Host == web.Host && strings.HasPrefix(path.Clean(u.Path), "/storage/")
}

// AttachmentLinks returns the addresses of this GitHub's uploads that text holds, each once.
func (a *App) AttachmentLinks(text string) (links []string) {
	seen := map[string]bool{}
	for _, link := range a.uploads.link.FindAllString(text, -1) {
		if !seen[link] {
			links, seen[link] = append(links, link), true
		}
	}
	return links
}

// Attachment downloads an upload. It asks GitHub's own hosts only, and with no
// credentials. Its errors do not quote the address, which may be signed.
func (a *App) Attachment(ctx context.Context, address string) ([]byte, error) {
	errElsewhere := errors.New("it is not on GitHub's hosts for attachments, or needs a sign-in")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !a.uploads.allows(a.web, req.URL) {
		return nil, errElsewhere
	}
	req.Header.Set("User-Agent", "swarm")
	client := http.Client{Transport: a.network, Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || !a.uploads.allows(a.web, next.URL) {
			return errElsewhere
		}
		return nil
	}}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GitHub answered HTTP %d", resp.StatusCode)
	}
	errTooLarge := fmt.Errorf("it is larger than %d MB", MaxAttachment>>20)
	if resp.ContentLength > MaxAttachment {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxAttachment+1))
	if len(data) > MaxAttachment {
		return nil, errTooLarge
	}
	return data, err
}

// SignedImages returns, for those of links that an issue or pull request shows as images, addresses
// that need no credentials for a few minutes. A private repository's links answer no token of an App.
func (r *Repo) SignedImages(ctx context.Context, number int, pull bool, links []string) (map[string]string, error) {
	wanted, signed := map[string]string{}, map[string]string{}
	for _, link := range links {
		if id := r.app.uploads.assetID(link); id != "" {
			wanted[id] = link
		}
	}
	sources := []string{"issues/%d", "issues/%d/comments"}
	if pull {
		sources = append(sources, "pulls/%d/comments", "pulls/%d/reviews")
	}
	for i, source := range sources {
		for page, more := 1, true; more && page <= maxRenderedPages && len(signed) < len(wanted); page++ {
			bodies, err := r.rendered(ctx, r.path(source, number), i > 0, page)
			if err != nil {
				return signed, wrap(err, "reading the images of #%d", number)
			}
			for _, body := range bodies {
				for _, tag := range imageSource.FindAllStringSubmatch(body.HTML, -1) {
					address := html.UnescapeString(tag[1])
					if link := wanted[r.app.uploads.assetID(address)]; link != "" && signed[link] == "" && strings.Contains(address, "?") {
						signed[link] = address
					}
				}
			}
			more = len(bodies) == pageSize
		}
	}
	return signed, nil
}

// assetID returns what all addresses of one image have in common, or "".
func (p attachmentPatterns) assetID(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	if _, asset := p.match(u); asset {
		if id := assetID.FindStringSubmatch(u.Path); id != nil {
			return id[1]
		}
	}
	return ""
}

// renderedType asks for body_html. Such a reply is not cached, as its signatures expire.
const renderedType = "application/vnd.github.full+json"

type renderedBody struct {
	HTML string `json:"body_html"`
}

// rendered returns the one body at path, or a page of a list of them.
func (r *Repo) rendered(ctx context.Context, path string, list bool, page int) ([]renderedBody, error) {
	bodies := make([]renderedBody, 1)
	var into any = &bodies[0]
	if list {
		path, into = fmt.Sprintf("%s?per_page=%d&page=%d", path, pageSize, page), &bodies
	}
	req, err := r.client.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", renderedType)
	_, err = r.client.Do(ctx, req, into)
	return bodies, err
}
