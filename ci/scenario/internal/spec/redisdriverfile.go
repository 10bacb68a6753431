package spec

import (
	"cmp"
	"net"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

var redisDriverFields = []string{"name", "driverClass", "redisHost", "redisPort", "redisUser", "redisPass", "jedisPoolMaxTotal", "jedisPoolMaxIdle"}

// readRedisDriverFile asks for what that driver does: XADD, with no WAIT.
func (d *draft) readRedisDriverFile(root *yamlfile.Node) error {
	known, err := d.knownFields(root, redisDriverFields)
	if err != nil {
		return err
	}
	values := map[string]string{}
	for _, name := range redisDriverFields {
		field, given := known[name]
		if !given {
			continue
		}
		switch name {
		case "redisHost", "redisPort":
			if values[name], err = scalarText(field); err != nil {
				return err
			}
		case "jedisPoolMaxTotal", "jedisPoolMaxIdle":
			d.warnf("%s: is ignored, since each producer pipelines on one connection", placeOf(field))
		}
	}
	class := placeOf(known["driverClass"])
	url := entry{key: "target.url", layer: driverLayer, place: class}
	url.text = "redis://" + net.JoinHostPort(cmp.Or(values["redisHost"], "localhost"), cmp.Or(values["redisPort"], "6379"))
	if field, given := known["redisHost"]; given {
		url.place = placeOf(field)
	}
	for _, name := range []string{"redisUser", "redisPass"} {
		if field, given := known[name]; given && field.Value.Text != "" {
			// The driver would take them, but the URL is written to the run's folder.
			return field.Errorf("%s: credentials are not supported by this release", name)
		}
	}
	d.set(url)
	d.set(entry{key: "workload.acks", text: "1", layer: driverLayer, place: class})
	return nil
}
