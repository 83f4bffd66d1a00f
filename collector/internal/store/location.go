package store

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
)

// Location is a parsed `store` setting.
type Location struct {
	url *url.URL
}

// ParseLocation takes a store's URL, or the path of a folder.
func ParseLocation(setting string) (Location, error) {
	if !strings.Contains(setting, ":/") || filepath.IsAbs(setting) {
		folder, err := filepath.Abs(setting)
		return Location{&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")}}, err
	}
	// No message repeats the setting, which may hold a secret.
	parsed, err := url.Parse(setting)
	if err != nil {
		return Location{}, errors.New("it is not a URL")
	}
	if parsed.User != nil {
		return Location{}, errors.New("it holds credentials; give them through the cloud's own environment variables or files")
	}
	switch parsed.Scheme {
	case "file":
		if parsed.Host != "" && parsed.Host != "localhost" || parsed.Path == "" {
			return Location{}, errors.New("a file URL has three slashes and an absolute path; a relative folder needs no file://")
		}
		parsed.Host = ""
	case "s3", "gs", "azblob":
		if parsed.Host == "" {
			return Location{}, fmt.Errorf("it names no bucket, as in %s://traces/agents", parsed.Scheme)
		}
		if parsed.Query().Has("prefix") || parsed.Query().Has("key") {
			return Location{}, errors.New("write the prefix as the URL's path, so that references have it too")
		}
	case "discard":
		parsed.Host = "nowhere"
	default:
		return Location{}, fmt.Errorf("the scheme %q is none of s3, gs, azblob and file", parsed.Scheme)
	}
	if parsed.Fragment != "" {
		return Location{}, errors.New("write # in a URL as %23")
	}
	return Location{parsed}, nil
}

// URL is what references begin with. It has no query, and no slash at its end.
func (l Location) URL() string {
	return l.url.Scheme + "://" + l.url.Host + (&url.URL{Path: strings.TrimSuffix(l.prefix(), "/")}).EscapedPath()
}

// prefix is the URL's path, cleaned, with a slash at each end.
func (l Location) prefix() string {
	return strings.TrimSuffix(path.Clean("/"+l.url.Path), "/") + "/"
}
