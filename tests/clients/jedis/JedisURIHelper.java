package redis.clients.jedis.util;

import java.net.InetSocketAddress;
import java.net.URI;

/** Part of the stand-in for Jedis. As that has no logins, it does not tell a user from a password. */
public class JedisURIHelper {
    public static InetSocketAddress getHostAndPort(URI url) {
        return new InetSocketAddress(url.getHost(), url.getPort());
    }

    public static String getUser(URI url) {
        return url.getUserInfo();
    }

    public static String getPassword(URI url) {
        return url.getUserInfo();
    }

    public static boolean isRedisSSLScheme(URI url) {
        return url.getScheme().equals("rediss");
    }
}
