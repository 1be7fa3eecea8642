import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCompatibilityKitCatalogTests;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;

/** The kit's tests of tables and namespaces, with more of them turned on than its settings allow. */
public class CatalogKit extends RESTCompatibilityKitCatalogTests {
  /** The kit would ask for folders directly below /tmp, which is outside the warehouse. */
  @Override
  protected String baseTableLocation(TableIdentifier table) {
    return "file:" + System.getProperty("java.io.tmpdir") + "/" + table.namespace() + "/" + table.name();
  }

  @Override
  protected boolean supportsNestedNamespaces() {
    return true;
  }

  @Override
  protected boolean supportsNamesWithSlashes() {
    return true;
  }

  @Override
  protected boolean supportsVariant() {
    return true;
  }

  /** The kit cleans up only before a test, and only some namespaces, yet its tests of views want none left. */
  @AfterEach
  void emptyTheCatalog() {
    for (Namespace namespace : catalog().listNamespaces()) {
      catalog().listTables(namespace).forEach(table -> catalog().dropTable(table, false));
      catalog().dropNamespace(namespace);
    }
  }

  /** The kit disables this one because its own server would need a setting. */
  @Override
  @Test
  public void createTableInUniqueLocation() {
    super.createTableInUniqueLocation();
  }

  /** The kit's one switch for dots, which is off by default, would also skip the test of a table's name. */
  @Override
  @Test
  @Disabled("the SQL catalogs join a namespace's levels with dots")
  public void testNamespaceWithDot() {
    super.testNamespaceWithDot();
  }
}
