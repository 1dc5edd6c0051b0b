package importer

import (
	"fmt"
	"strings"

	"github.com/rocelab/rocelab/internal/base/catalog"
	"github.com/rocelab/rocelab/internal/base/document"
	"github.com/rocelab/rocelab/internal/base/param"
	"github.com/rocelab/rocelab/internal/spec/importer/text"
	"github.com/rocelab/rocelab/units"
)

// setting is one key of a config with its values, and perhaps a note after them.
type setting struct {
	KeyUse
	name   text.Field
	values text.Line
}

// config translates an ns-3 config. Its getters keep the first error and return a harmless value after it.
type config struct {
	*Scenario
	file     *text.File
	dialect  dialect
	settings map[string]*setting
	order    []*setting
	err      error
}

func (c *config) readSettings() error {
	var last *setting
	lines := c.file.Reader()
	for line := range lines.Lines() {
		key := strings.ToUpper(line[0].Text)
		_, known := configKeys[key]
		switch {
		case line[0].IsNumber() && last != nil && (strings.HasSuffix(last.Key, "_MAP") || len(last.values) == 0):
			last.values = append(last.values, line...)
		case known || isOutputKey(key):
			for _, part := range splitAtKeys(line) {
				last = c.define(part[0], part[1:])
			}
		case strings.Contains(key, "_") && len(line) > 1 || line[0].IsNumber() || line[1:].Numbers() > 0 && key == line[0].Text:
			return line.Errorf("unknown key %s, which might change results; %s", line[0].Quoted(), suggestKey(key))
		default:
			c.warn("the text on line %d is ignored", line[0].Line)
		}
	}
	return nil
}

func suggestKey(key string) string {
	if nearest := param.Suggest(key, configKeyNames()); strings.HasSuffix(nearest, "?") {
		return nearest
	}
	return "put # before it to run without it"
}

// define lets a later line replace an earlier one, as the simulators do.
func (c *config) define(name text.Field, values text.Line) *setting {
	key := strings.ToUpper(name.Text)
	s, again := c.settings[key]
	switch {
	case !again:
		s = &setting{KeyUse: KeyUse{Key: key, Detail: toResults}}
		if group, known := configKeys[key]; known {
			s.Detail = group.reason
		}
		c.settings[key], c.order = s, append(c.order, s)
	case name.Line > 0:
		c.warn("%s on line %d replaces the one on line %d", key, name.Line, s.name.Line)
	}
	s.name, s.values = name, values
	return s
}

// replacedFiles are the scenario's keys for the files on which the translation depends.
var replacedFiles = map[string]string{
	"topology.file": "TOPOLOGY_FILE", "workload.file": "FLOW_FILE", "workload.0.file": "FLOW_FILE",
	"workload.file.path": "FLOW_FILE", "workload.0.file.path": "FLOW_FILE",
}

// override takes the settings from the command line that stand for lines of the config.
func (c *config) override(settings []catalog.Setting) {
	for _, given := range settings {
		key, isFile := replacedFiles[strings.ToLower(given.Key)]
		if !isFile {
			key = strings.ToUpper(given.Key)
		}
		if _, known := configKeys[key]; !known || isFile && (given.Value == "" || given.Value[0] == '{') {
			c.Rest = append(c.Rest, given)
			continue
		}
		source := &text.File{Path: "--set " + given.Key + "=" + given.Value, Content: given.Value}
		if only := configKeys[key].only; only != anyDialect && only != c.dialect {
			c.fail(source.Errorf("%s is a key of %s, and this config is %s's", key, only, c.dialect))
		}
		lines := source.Reader()
		values := lines.Next()
		if strings.HasSuffix(key, "_FILE") && len(values) > 0 {
			values = text.Line{{File: source, Text: given.Value}}
		}
		for i := range values {
			values[i].Line = 0
		}
		c.define(text.Field{File: source, Text: key}, values)
	}
}

func (c *config) chooseDialect() error {
	c.dialect = hpcc
	var witness *setting
	for _, s := range c.order {
		switch only := configKeys[s.Key].only; {
		case only == anyDialect:
		case witness == nil:
			c.dialect, witness = only, s
		case only != c.dialect:
			return s.name.Errorf("%s is a key of %s, and %s on line %d is one of %s; the simulators differ, so keep the keys of one",
				s.Key, only, witness.Key, witness.name.Line, c.dialect)
		}
	}
	return nil
}

func (c *config) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// at returns where the key is, or the whole file if it is absent.
func (c *config) at(key string) document.Position {
	if s := c.settings[key]; s != nil {
		return s.name.Position()
	}
	return document.Position{File: c.file.Path}
}

// refuse stops at a setting that would change results and has no counterpart.
func (c *config) refuse(key, reason string) {
	if s := c.settings[key]; s != nil && len(s.values) > 0 {
		c.fail(s.name.Errorf("%s %s is not supported: %s", key, s.values[0].Text, reason))
	} else {
		c.fail(c.file.Errorf("%s is not given, and %s's default is not supported: %s", key, c.dialect, reason))
	}
}

func (c *config) require(keys ...string) {
	for _, key := range keys {
		if c.settings[key] == nil {
			c.fail(c.file.Errorf("%s is missing, and the simulator has no usable default; add it, or give --set %s=VALUE", key, key))
		}
	}
}

// ignore gives the reason that a key has no effect.
func (c *config) ignore(key, reason string) {
	if s := c.settings[key]; s != nil && !s.Applied {
		s.Detail = reason
	}
}

// applied records an effect of a key, if the file has the key.
func (c *config) applied(key, format string, args ...any) {
	if s := c.settings[key]; s != nil {
		s.applied(fmt.Sprintf(format, args...))
	}
}

// set gives a scenario's key its value on behalf of a config's key. That is "" for a convention of the simulator.
func (c *config) set(key, path, value string) {
	c.Root.PutPath(path, document.NewScalar(c.at(key), value))
	c.applied(key, "%s: %s", path, value)
}

// values returns the key's first count values, or nil if it is absent or they are wrong.
func (c *config) values(key string, count int) text.Line {
	s := c.settings[key]
	switch {
	case s == nil || c.err != nil:
		return nil
	case len(s.values) < count || s.values.Numbers() > count:
		c.fail(s.name.Errorf("%s takes %s, and has %d", key, counted(count, "value"), s.values.Numbers()))
		return nil
	}
	return s.values[:count]
}

func value[T any](c *config, key string, fallback T, read func(text.Field) (T, error)) T {
	fields := c.values(key, 1)
	if fields == nil {
		return fallback
	}
	value, err := read(fields[0])
	if c.fail(err); err != nil {
		return fallback
	}
	return value
}

func (c *config) count(key string, fallback int) int {
	return value(c, key, fallback, func(f text.Field) (int, error) { return f.Count(key, 1<<53) })
}

func (c *config) flag(key string, fallback bool) bool {
	return value(c, key, fallback, func(f text.Field) (bool, error) {
		word, err := knownWord(f, "value of "+key, []string{"0", "1", "false", "true"})
		return word == "1" || word == "true", err
	})
}

func (c *config) fraction(key string, fallback units.Fraction) units.Fraction {
	return value(c, key, fallback, func(f text.Field) (units.Fraction, error) { return f.Fraction(key) })
}

func (c *config) rate(key string, fallback units.Rate) units.Rate {
	return value(c, key, fallback, func(f text.Field) (units.Rate, error) { return f.Rate(key, "") })
}

func (c *config) micros(key string, fallback units.Time) units.Time {
	return value(c, key, fallback, func(f text.Field) (units.Time, error) { return f.Time(key, "us") })
}

// seconds takes a time beyond any run, such as SimAI's 40000000000000, for never.
func (c *config) seconds(key string, fallback units.Time) units.Time {
	const aDay = 86400
	return value(c, key, fallback, func(f text.Field) (units.Time, error) {
		if number, _ := f.Number(key); number > aDay {
			return units.Never, nil
		}
		return f.Time(key, "s")
	})
}
