package bucket

import "net/http"

const idleConnections = 128

// NewSigningClient returns an HTTP client for an object store. A request is signed
// last, and on a copy, so that no log or error that shows it shows a secret.
func NewSigningClient(sign func(*http.Request) error) *http.Client {
	next := http.DefaultTransport
	if standard, ok := next.(*http.Transport); ok {
		tuned := standard.Clone()
		tuned.MaxIdleConns, tuned.MaxIdleConnsPerHost = idleConnections, idleConnections
		tuned.ResponseHeaderTimeout, tuned.DisableCompression = stallLimit, true
		next = tuned
	}
	return &http.Client{
		Transport: signer{sign, next},
		// A redirect would be signed too, wherever it led.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type signer struct {
	sign func(*http.Request) error
	next http.RoundTripper
}

func (s signer) RoundTrip(r *http.Request) (*http.Response, error) {
	signed := r.Clone(r.Context())
	if err := s.sign(signed); err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // as a RoundTripper must
		}
		return nil, err
	}
	reply, err := s.next.RoundTrip(signed)
	if err == nil {
		reply.Request = r
	}
	return reply, err
}
