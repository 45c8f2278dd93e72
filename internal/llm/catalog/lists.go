package catalog

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"swarmbot/internal/config"
)

// lists are the library's data, indexed.
type lists struct {
	made      map[string]Model            // the makers' models, by canonical name
	sold      map[string]map[string]Model // by provider, then by id in lower case
	endpoints []endpoint
}

type endpoint struct {
	*url.URL
	id string
}

// Preload reads the catalogue, which the first look-up would otherwise wait for.
func Preload() { load() }

var load = sync.OnceValue(func() *lists {
	l := &lists{made: map[string]Model{}, sold: map[string]map[string]Model{}}
	for _, provider := range embedded.GetAll() {
		id := string(provider.ID)
		if u, err := url.Parse(provider.APIEndpoint); err == nil && u.Host != "" {
			l.endpoints = append(l.endpoints, endpoint{u, id})
		}
		l.sold[id] = map[string]Model{}
		for _, entry := range provider.Models {
			m := convert(entry, slices.Contains(makers, id))
			l.sold[id][strings.ToLower(entry.ID)] = m
			if slices.Contains(makers, id) {
				l.made[canonical(entry.ID)] = m
			}
		}
	}
	for _, entry := range recent {
		l.made[canonical(entry.ID)] = convert(entry, true)
	}
	return l
})

// UsualOutput is an output cap that nearly every server takes.
const UsualOutput = 16_000

func convert(entry catwalk.Model, byMaker bool) Model {
	if !byMaker { // resellers' lists often give a tenth of the window
		entry.DefaultMaxTokens = max(entry.DefaultMaxTokens, UsualOutput)
	}
	m := Model{
		Known: true, OutputIsLimit: byMaker, Price: priceOf(entry), Reasons: entry.CanReason, Vision: entry.SupportsImages,
		Window: int(entry.ContextWindow),
		// Some lists give the whole window as the output, which would leave no room for a prompt.
		Output:        int(min(entry.DefaultMaxTokens, entry.ContextWindow/2)),
		DefaultEffort: config.Effort(entry.DefaultReasoningEffort),
	}
	for _, level := range config.Efforts {
		if slices.Contains(entry.ReasoningLevels, string(level)) {
			m.Efforts = append(m.Efforts, level)
		}
	}
	return m
}
