// Package catalog knows which models there are, where they run and what they
// cost. It joins the built-in list to the configuration, and contacts nothing.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/internal/base/spelling"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/config/catalog/pricelist"
	"github.com/cadre/cadre/internal/model"
)

const maxIDBytes = 200

// Catalog is the models of one server. It is safe for concurrent use.
type Catalog struct {
	providers map[string]provider
	declared  map[string]config.Model // each with its provider filled in
	listings  listings
	file      string // what errors tell the user to edit
	// recent has the models that were last asked for, as each step asks again.
	recent *lru.Cache[string, model.Model]
}

// New builds the catalogue, reading the environment once. It refuses a
// configuration whose entries are incomplete or name an unknown provider.
func New(cfg *config.Config, getenv func(string) string) (*Catalog, error) {
	c := &Catalog{
		providers: builtinProviders(getenv),
		declared:  map[string]config.Model{},
		file:      cmp.Or(cfg.Path, "cadre.yaml"),
	}
	c.recent, _ = lru.New[string, model.Model](64) // fails only for a size below 1
	saved, err := pricelist.Saved(config.PriceFile(getenv))
	if err != nil {
		return nil, err
	}
	if c.listings = builtinListings; saved != nil {
		c.listings = sync.OnceValue(func() map[string]pricelist.Model { return join(saved) })
	}
	var faults []error
	for _, name := range sortedKeys(cfg.Providers) {
		c.providers[name] = c.providers[name].configure(name, cfg.Providers[name])
		if p := c.providers[name]; p.BaseURL == "" && p.badURL == nil {
			faults = append(faults, cfg.Errorf("providers."+name, "base_url is missing; add one, such as http://127.0.0.1:8080/v1"))
		}
	}
	for _, id := range sortedKeys(cfg.Models) {
		entry := cfg.Models[id]
		prefix, rest, _ := strings.Cut(id, "/")
		if _, known := c.providers[prefix]; known && rest != "" && (entry.Provider == "" || entry.Provider == prefix && isBuiltin(prefix)) {
			entry.Provider, entry.Name = prefix, cmp.Or(entry.Name, rest)
		}
		names := sortedKeys(c.providers)
		switch {
		case entry.Provider == "":
			faults = append(faults, cfg.Errorf("models."+id, "provider is missing; %s", spelling.Hint("", names)))
		case !slices.Contains(names, entry.Provider):
			faults = append(faults, cfg.Errorf("models."+id+".provider", "%q is not under providers or built in; %s",
				entry.Provider, spelling.Hint(entry.Provider, names)))
		}
		c.declared[id] = entry
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return c, nil
}

// Model returns the model with that id, or says why it cannot be used and what
// to do about it. Its Windows are shared, and only to be read.
func (c *Catalog) Model(id string) (m model.Model, err error) {
	m, known := c.recent.Get(id)
	if known {
		return m, nil
	}
	if m, err = c.resolve(id); err == nil {
		c.recent.Add(id, m)
	}
	return m, err
}

func (c *Catalog) resolve(id string) (model.Model, error) {
	entry, ok := c.entry(id)
	if !ok {
		return model.Model{}, c.unknown(id)
	}
	p := c.providers[entry.Provider]
	if err := cmp.Or(p.badURL, p.noKey); err != nil {
		return model.Model{}, fmt.Errorf("model %q cannot be used: %w", id, err)
	}
	if entry.Provider == ollama && runsAtHome(cmp.Or(entry.Name, id), p.Provider) {
		free := new(int64(0))
		entry.assumedFree = entry.Rates.Input == nil && entry.Rates.Output == nil
		entry.Rates = inherit(entry.Rates, config.Rates{Input: free, Output: free})
	}
	if entry.Rates.Input == nil || entry.Rates.Output == nil {
		return model.Model{}, fmt.Errorf("model %q has no known price, so no budget could hold it; state its prices (0 is valid) in %s:\n%s",
			id, c.file, declaration(id, ""))
	}
	return entry.complete(id, p.Provider), nil
}

// Models returns the models that can be used now, by id. Ollama's are there
// only if the configuration names them, and so are those that have retired.
func (c *Catalog) Models() []model.Model {
	var models []model.Model
	for _, id := range c.ids(provider.usable) {
		_, declared := c.declared[id]
		if m, err := c.resolve(id); err == nil && (declared || !m.Retired(time.Now())) {
			models = append(models, m)
		}
	}
	return models
}

// Providers returns, by name, the providers that are configured and the
// built-in ones whose key is set. Ollama, which has no key, is among them once
// OLLAMA_HOST is set or a configured model uses it.
func (c *Catalog) Providers() []model.Provider {
	inUse := map[string]bool{}
	for _, entry := range c.declared {
		inUse[entry.Provider] = true
	}
	var providers []model.Provider
	for _, name := range sortedKeys(c.providers) {
		if p := c.providers[name]; p.usable() && (p.chosen || inUse[name]) {
			providers = append(providers, p.Provider)
		}
	}
	return providers
}

// KeyVariables names every variable that may hold a provider's key, in use or not.
func (c *Catalog) KeyVariables() []string {
	var names []string
	for _, h := range hosted {
		names = append(names, h.keyEnv)
	}
	for _, p := range c.providers {
		if p.KeyEnv != "" {
			names = append(names, p.KeyEnv)
		}
		names = append(names, p.Headers.Variables()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// entry returns what is known of a model: what the configuration states, over
// what is built in for the same id or for the same model at its provider.
func (c *Catalog) entry(id string) (entry, bool) {
	stated, declared := c.declared[id]
	if !declared {
		return c.listings.find(id)
	}
	base, ok := c.listings.find(stated.Provider + "/" + cmp.Or(stated.Name, id))
	if !ok {
		base, _ = c.listings.find(id)
		base.listed.RetiresOn, base.listed.Successor = "", "" // another provider has its own calendar
	}
	return base.override(stated), true
}

// ids returns, in order, those configured and those listed for the built-in
// providers that pass keep.
func (c *Catalog) ids(keep func(provider) bool) []string {
	ids := slices.Collect(maps.Keys(c.declared))
	for name, p := range c.providers {
		if _, ok := hosted[name]; !ok || !keep(p) {
			continue
		}
		for id := range c.listings() {
			if strings.HasPrefix(id, name+"/") {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (c *Catalog) unknown(id string) error {
	id = spelling.Clip(id, maxIDBytes)
	hint := ""
	if near, ok := c.nearest(id); ok {
		hint = fmt.Sprintf(" did you mean %q? Otherwise", near)
	}
	provider := "NAME  # one of " + strings.Join(sortedKeys(c.providers), ", ") + ", or a new one under providers"
	if prefix, _, ok := strings.Cut(id, "/"); ok && c.providers[prefix].Name != "" {
		provider = ""
		if _, ok := hosted[prefix]; ok {
			hint += " run `cadre model update` if it is new, or"
		}
	}
	return fmt.Errorf("unknown model %q;%s declare it in %s:\n%s", id, hint, c.file, declaration(id, provider))
}

// nearest prefers the models that can be used now.
func (c *Catalog) nearest(id string) (string, bool) {
	if near, ok := spelling.Nearest(id, c.ids(provider.usable)); ok {
		return near, true
	}
	return spelling.Nearest(id, c.ids(func(provider) bool { return true }))
}

// declaration returns the lines of cadre.yaml that price a model.
func declaration(id, provider string) string {
	lines := fmt.Sprintf("models:\n  %q:\n", id)
	if provider != "" {
		lines += "    provider: " + provider + "\n"
	}
	return lines + "    input_usd_per_mtok: PRICE\n    output_usd_per_mtok: PRICE"
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
