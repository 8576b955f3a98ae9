package redis.clients.jedis;

/** Part of the stand-in for Jedis. It is its own builder, and refuses what the stand-in lacks. */
public class DefaultJedisClientConfig {
    int blockingTimeoutMs;

    public static DefaultJedisClientConfig builder() {
        return new DefaultJedisClientConfig();
    }

    public DefaultJedisClientConfig user(String user) {
        return refuseIf(user != null);
    }

    public DefaultJedisClientConfig password(String password) {
        return refuseIf(password != null);
    }

    public DefaultJedisClientConfig ssl(boolean ssl) {
        return refuseIf(ssl);
    }

    public DefaultJedisClientConfig blockingSocketTimeoutMillis(int milliseconds) {
        blockingTimeoutMs = milliseconds;
        return this;
    }

    public DefaultJedisClientConfig build() {
        return this;
    }

    private DefaultJedisClientConfig refuseIf(boolean wanted) {
        if (wanted) throw new UnsupportedOperationException("the stand-in has no logins and no TLS");
        return this;
    }
}
