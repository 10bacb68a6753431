package reports

import (
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/reports/internal/format"
	"github.com/brokerlab/brokerlab/reports/internal/hlog"
)

const (
	latencyLog = "latency.hlog"
	// maxDownload grows by a third in the page.
	maxDownload = 1 << 20
)

// download is the latency log inside the page. Without a Link, Note says why.
type download struct {
	Link template.HTMLAttr
	Note string
}

// Download is nil if the run folder has no latency log.
func (r run) Download() *download {
	log, joined, err := readLatencyLog(filepath.Join(r.dir, latencyLog))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return &download{Note: inert.Line(fmt.Sprintf("%s is not in this page: %v.", latencyLog, err))}
	}
	note := format.Bytes(float64(len(log))) + ", for HdrHistogram's tools. Values are in nanoseconds."
	if joined > 1 {
		note += fmt.Sprintf(" It has every sample, with %d intervals joined into one; the file in the run folder has them apart.", joined)
	}
	return &download{template.HTMLAttr(`href="data:text/plain;base64,` + base64.StdEncoding.EncodeToString(log) + `"`), note}
}

// readLatencyLog follows no link, since a folder from elsewhere could point it at a private file.
func readLatencyLog(path string) (log []byte, joined int, err error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = file.Close() }()
	return hlog.Fit(file, info.Size(), maxDownload)
}
