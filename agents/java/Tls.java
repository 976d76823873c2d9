import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;

/** Checks the broker's certificate. The MQTT library alone would accept one made out to another host. */
final class Tls extends X509ExtendedTrustManager {
    private final X509ExtendedTrustManager standard;

    private Tls(X509ExtendedTrustManager standard) {
        this.standard = standard;
    }

    /** Trusts the authority in the file or, if that is null, those of the system. */
    static SSLContext context(String caFile) throws GeneralSecurityException, IOException {
        KeyStore authorities = null;
        if (caFile != null) {
            authorities = KeyStore.getInstance(KeyStore.getDefaultType());
            authorities.load(null, null);
            try (InputStream file = new FileInputStream(caFile)) {
                authorities.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(file));
            }
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(authorities);
        // The library's handshake predates TLS 1.3.
        SSLContext context = SSLContext.getInstance("TLSv1.2");
        context.init(null, new TrustManager[] {new Tls((X509ExtendedTrustManager) factory.getTrustManagers()[0])}, null);
        return context;
    }

    static boolean distrusted(Throwable failure) {
        return failure != null && (failure instanceof CertificateException || distrusted(failure.getCause()));
    }

    public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine) throws CertificateException {
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        engine.setSSLParameters(parameters);
        standard.checkServerTrusted(chain, type, engine);
    }

    public X509Certificate[] getAcceptedIssuers() {
        return standard.getAcceptedIssuers();
    }

    public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket) {
        throw new UnsupportedOperationException();
    }

    public void checkServerTrusted(X509Certificate[] chain, String type) {
        throw new UnsupportedOperationException();
    }

    public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine) {
        throw new UnsupportedOperationException();
    }

    public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket) {
        throw new UnsupportedOperationException();
    }

    public void checkClientTrusted(X509Certificate[] chain, String type) {
        throw new UnsupportedOperationException();
    }
}
