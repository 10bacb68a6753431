package api

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionFeature at level 2 is what makes clients use the second transaction protocol.
const transactionFeature = "transaction.version"

var softwareLabel = regexp.MustCompile(`^[[:alnum:]]([[:alnum:].-]*[[:alnum:]])?$`)

func (s *session) apiVersions(req *kmsg.ApiVersionsRequest) *kmsg.ApiVersionsResponse {
	resp := kmsg.NewPtrApiVersionsResponse()
	if req.Version >= 3 && (!softwareLabel.MatchString(req.ClientSoftwareName) || !softwareLabel.MatchString(req.ClientSoftwareVersion)) {
		resp.ErrorCode = kerr.InvalidRequest.Code
		return resp
	}
	for _, r := range s.routes {
		resp.ApiKeys = append(resp.ApiKeys, r.advertised())
	}
	level := int16(s.Settings.Transactions.Version)
	resp.SupportedFeatures = []kmsg.ApiVersionsResponseSupportedFeature{{Name: transactionFeature, MinVersion: 1, MaxVersion: 2}}
	resp.FinalizedFeatures = []kmsg.ApiVersionsResponseFinalizedFeature{{Name: transactionFeature, MinVersionLevel: level, MaxVersionLevel: level}}
	resp.FinalizedFeaturesEpoch = 1
	return resp
}

// refuseAPIVersions answers a version that is too new, in version 0, with the versions to try.
func refuseAPIVersions(own route) *kmsg.ApiVersionsResponse {
	resp := kmsg.NewPtrApiVersionsResponse()
	resp.ErrorCode = kerr.UnsupportedVersion.Code
	resp.ApiKeys = append(resp.ApiKeys, own.advertised())
	return resp
}

func (r route) advertised() kmsg.ApiVersionsResponseApiKey {
	return kmsg.ApiVersionsResponseApiKey{ApiKey: r.key.Int16(), MinVersion: r.minVersion, MaxVersion: r.maxVersion}
}
