import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;

/**
 * Serves Iceberg's own REST servlet on loopback, with a catalog for each test: /s3/BUCKET keeps its tables in that
 * bucket, and /local/NAME in a folder. A catalog begins, empty, with the first request for it.
 *
 * <p>Arguments: the port, the folder for local tables, and the S3 endpoint.
 */
public class RestServer extends HttpServlet {
  private static final Pattern PATH = Pattern.compile("/(s3|local)/([a-z0-9-]+)(/v1/.*)");

  private final Map<String, RESTCatalogServlet> catalogs = new ConcurrentHashMap<>();
  private final String folder;
  private final String s3Endpoint;

  RestServer(String folder, String s3Endpoint) {
    this.folder = folder;
    this.s3Endpoint = s3Endpoint;
  }

  public static void main(String[] args) throws Exception {
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new RestServer(args[1], args[2]), "/*");
    // Names hold escaped slashes and control characters, which Jetty would refuse.
    context.getServletHandler().setDecodeAmbiguousURIs(true);
    server.getConnectors()[0].getConnectionFactory(HttpConnectionFactory.class)
        .getHttpConfiguration().setUriCompliance(UriCompliance.UNSAFE);
    server.setHandler(context);
    server.start();
  }

  @Override
  protected void service(HttpServletRequest request, HttpServletResponse response) throws ServletException, IOException {
    Matcher path = PATH.matcher(request.getRequestURI());
    if (!path.matches()) {
      response.sendError(HttpServletResponse.SC_NOT_FOUND);
      return;
    }
    String warehouse = (path.group(1).equals("s3") ? "s3://" : "file://" + folder + "/") + path.group(2);
    HttpServletRequest withinCatalog = new HttpServletRequestWrapper(request) {
      @Override
      public String getRequestURI() {
        return path.group(3);
      }
    };
    catalogs.computeIfAbsent(warehouse, this::open).service(withinCatalog, response);
  }

  private RESTCatalogServlet open(String warehouse) {
    Map<String, String> properties = new HashMap<>(Map.of(
        "warehouse", warehouse,
        "uri", "jdbc:sqlite::memory:",
        "clients", "1", // each connection would have a database of its own
        "jdbc.schema-version", "V1",
        "jdbc.strict-mode", "true",
        "io-impl", "org.apache.iceberg.io.ResolvingFileIO"));
    properties.putAll(Map.of(
        "s3.endpoint", s3Endpoint,
        "s3.path-style-access", "true",
        "s3.access-key-id", "lakekit",
        "s3.secret-access-key", "lakekit-secret",
        "client.region", "us-east-1"));
    Configuration hadoop = new Configuration(false);
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem"); // which leaves no checksum files
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(hadoop);
    catalog.initialize("lakekit", properties);
    return new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
  }
}
