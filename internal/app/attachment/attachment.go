// Package attachment fetches the images and files that a request links to, and
// stores them with its run. One that cannot be had is stored with the reason.
package attachment

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/app/event"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

const (
	maxLinks     = 20 // of one run
	maxImages    = 10 // among those
	maxDownloads = 4  // at once
	fetchTimeout = 30 * time.Second
)

// OfRequest stores the attachments of a run that is about to be created for e. If
// there are too many, those of the command count first, then the body's, then the
// latest comments'. root is the issue for which e's pull request was opened, or e's own number.
// It reports whether a file held one of the server's secrets.
func OfRequest(ctx context.Context, e *event.Event, runID string, root int, requests ...run.Request) (leaked bool, err error) {
	var texts []string
	for _, r := range requests {
		texts = append(texts, r.Instructions, r.Body)
		for _, c := range slices.Backward(r.Discussion) {
			texts = append(texts, c.Body)
		}
	}
	return (&fetcher{Event: e, root: root}).store(ctx, runID, strings.Join(texts, "\n"), false)
}

// OfMessage adds to a run's attachments those of a message that e sends it. It reports what OfRequest does.
func OfMessage(ctx context.Context, e *event.Event, runID, text string) (leaked bool, err error) {
	return (&fetcher{Event: e, root: e.Issue.Number}).store(ctx, runID, text, true)
}

type fetcher struct {
	*event.Event
	root   int
	leaked atomic.Bool
}

func (f *fetcher) redact(text string) string {
	clean := f.Secrets.RedactOwn(text)
	if clean != text {
		f.leaked.Store(true)
	}
	return clean
}

func (f *fetcher) store(ctx context.Context, runID, text string, late bool) (leaked bool, _ error) {
	links := f.GitHub.AttachmentLinks(text)
	if len(links) == 0 {
		return false, nil
	}
	known, err := f.Store.Attachments(ctx, runID)
	if err != nil {
		return false, err
	}
	links = slices.DeleteFunc(links, func(link string) bool {
		return slices.ContainsFunc(known, func(a run.Attachment) bool { return a.URL == link })
	})
	room := min(max(maxLinks-len(known), 0), len(links))
	all := f.fetch(ctx, links[:room])
	if extra := links[room:]; len(extra) > 0 {
		all = append(all, run.Attachment{URL: extra[0], Problem: message.Render("discussion/too many attachments", message.Fields{"Most": maxLinks, "More": len(extra) - 1})})
	}
	images := len(slices.DeleteFunc(known, func(a run.Attachment) bool { return !a.IsImage() }))
	for i, a := range all {
		if ctx.Err() != nil {
			return false, ctx.Err() // the delivery will be handled again
		}
		// One at a time, so that another run's image waits for only one of these.
		if a.IsImage() {
			if images++; images > maxImages {
				a = run.Attachment{URL: a.URL, Problem: fmt.Sprintf("a run takes at most %d images", maxImages)}
			} else {
				a = fit(a)
			}
		}
		a.Late = late
		all[i] = a
	}
	return f.leaked.Load(), f.Store.AddAttachments(ctx, runID, all)
}

// fetch tries each link as it is, which serves a public repository, and then the signed addresses of those that failed.
func (f *fetcher) fetch(ctx context.Context, links []string) []run.Attachment {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("the attachments took more than %s to fetch", fetchTimeout))
	defer cancel()
	all := make([]run.Attachment, len(links))
	addresses := map[string]string{}
	for _, link := range links {
		addresses[link] = link
	}
	failed := f.download(ctx, links, addresses, all)
	for _, number := range slices.Compact([]int{f.Issue.Number, f.root}) {
		if len(failed) == 0 || number < 0 { // a schedule has no page
			break
		}
		signed, err := f.API.SignedImages(ctx, number, number == f.Issue.Number && f.Issue.IsPull, failed)
		if err != nil {
			f.Log.Warn("images may be missing", "error", err)
		}
		f.download(ctx, links, signed, all)
		failed = slices.DeleteFunc(failed, func(link string) bool { return signed[link] != "" })
	}
	return all
}

// download sets into[i] for each of links that has an address, and returns those for which GitHub gave nothing.
func (f *fetcher) download(ctx context.Context, links []string, addresses map[string]string, into []run.Attachment) (failed []string) {
	var group errgroup.Group
	group.SetLimit(maxDownloads)
	refused := make([]bool, len(links))
	for i, link := range links {
		if addresses[link] == "" {
			continue
		}
		group.Go(func() error {
			if data, err := f.GitHub.Attachment(ctx, addresses[link]); err != nil {
				into[i], refused[i] = run.Attachment{URL: link, Problem: err.Error()}, true
			} else {
				into[i] = read(link, data, f.redact)
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	for i, link := range links {
		if refused[i] {
			failed = append(failed, link)
		}
	}
	return failed
}
