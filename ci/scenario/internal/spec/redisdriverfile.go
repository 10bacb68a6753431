package spec

import (
	"cmp"
	"net"

	"github.com/brokerlab/brokerlab/internal/login"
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
	if field, given := known["redisUser"]; given {
		d.login.User = field.Value.Text
	}
	if field, given := known["redisPass"]; given {
		d.login.Password = login.Secret(field.Value.Text)
	}
	d.set(url)
	d.set(entry{key: "workload.acks", text: "1", layer: driverLayer, place: class})
	return nil
}
