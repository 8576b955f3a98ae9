// Package redis has the calls of go-redis 9 that docs/clients.md makes, on Debian 12's go-redis 5.
package redis

import (
	"context"

	old "gopkg.in/redis.v5"
)

const Nil = old.Nil

var ParseURL = old.ParseURL

type Client struct{ client *old.Client }

type Cmd struct{ *old.Cmd }

func NewClient(options *old.Options) *Client {
	options.MaxRetries = 3 // the default of go-redis 9
	return &Client{old.NewClient(options)}
}

func (c *Client) Do(_ context.Context, words ...any) Cmd {
	cmd := old.NewCmd(words...)
	c.client.Process(cmd)
	return Cmd{cmd}
}

func (c Cmd) Int() (int, error) {
	if c.Err() != nil {
		return 0, c.Err()
	}
	return int(c.Val().(int64)), nil
}

func (c Cmd) Slice() ([]any, error) {
	if c.Err() != nil {
		return nil, c.Err()
	}
	return c.Val().([]any), nil
}
