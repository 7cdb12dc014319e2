// JDBC, with the driver on CLASSPATH. See ../comparison.rs.

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;

final class Jdbc {
  private interface Step {
    String run() throws SQLException;
  }

  private interface Edit {
    void apply(ResultSet rows) throws SQLException;
  }

  private static Connection connection;

  private static void report(String name, Step step) {
    try {
      System.out.println(name + ": " + step.run());
    } catch (SQLException | NullPointerException error) {
      // Release 3 throws the second from insertRow, for a keyless table of a stock MySQL.
      System.err.println(name + ": " + error);
      System.out.println(name + ": fails");
    }
  }

  private static String list(ResultSet rows, int column) throws SQLException {
    StringJoiner values = new StringJoiner(" ").setEmptyValue("none");
    while (rows.next()) {
      values.add(rows.getString(column));
    }
    return values.toString();
  }

  private static String edit(String table, Edit edit) throws SQLException {
    Statement statement =
        connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE);
    ResultSet rows = statement.executeQuery("SELECT * FROM " + table);
    rows.next();
    edit.apply(rows);
    return list(statement.executeQuery("SELECT CONCAT(n, '|', message) FROM " + table), 1);
  }

  private static void editRows(String table) {
    report("updateRow in " + table, () -> edit(table, rows -> {
      rows.updateString("message", "new");
      rows.updateRow();
    }));
    report("deleteRow in " + table, () -> edit(table, ResultSet::deleteRow));
    report("insertRow in " + table, () -> edit(table, rows -> {
      rows.moveToInsertRow();
      rows.updateInt("n", 9);
      rows.updateString("message", "z");
      rows.insertRow();
    }));
  }

  public static void main(String[] arguments) throws SQLException {
    String url = "jdbc:mariadb://127.0.0.1:" + System.getenv("PORT") + "/test";
    connection = DriverManager.getConnection(url, System.getenv("ACCOUNT"), "");
    Statement statement = connection.createStatement();
    statement.execute("CREATE TABLE log (n INT NOT NULL, message TEXT)");
    statement.execute("CREATE TABLE uniq (n INT NOT NULL UNIQUE, message TEXT)");
    statement.execute("INSERT INTO uniq VALUES (1, 'a'), (2, 'b')");

    report("generated keys", () -> {
      statement.executeUpdate("INSERT INTO log VALUES (1, 'a')", Statement.RETURN_GENERATED_KEYS);
      return list(statement.getGeneratedKeys(), 1);
    });
    report("generated keys of a batch", () -> {
      PreparedStatement insert =
          connection.prepareStatement("INSERT INTO log VALUES (?, 'b')", Statement.RETURN_GENERATED_KEYS);
      for (int n = 2; n <= 3; n++) {
        insert.setInt(1, n);
        insert.addBatch();
      }
      insert.executeBatch();
      return list(insert.getGeneratedKeys(), 1);
    });
    report("getColumns", () -> list(connection.getMetaData().getColumns("test", null, "log", "%"), 4));
    report("getPrimaryKeys", () -> list(connection.getMetaData().getPrimaryKeys("test", null, "log"), 4));
    editRows("log");
    editRows("uniq");
    connection.close();
  }
}
