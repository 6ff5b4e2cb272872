import java.sql.*;

/** Asks a Trino source through JDBC, and prints a line for each thing that it sees. */
public class Ask {
    public static void main(String[] urls) throws Exception {
        try (Connection connection = DriverManager.getConnection(urls[0])) {
            connection.setAutoCommit(false);
            PreparedStatement query = connection.prepareStatement("SELECT email FROM customer WHERE born = ? AND id < ?");
            query.setFetchSize(1);
            query.setDate(1, Date.valueOf("1980-05-06"));
            query.setInt(2, 5);
            for (ResultSet rows = query.executeQuery(); rows.next();) {
                System.out.println(rows.getString("email"));
            }
            for (ResultSet rows = connection.getMetaData().getColumns(null, null, "customer", "b%"); rows.next();) {
                System.out.println(rows.getString("COLUMN_NAME") + " " + rows.getString("TYPE_NAME"));
            }
            connection.commit();
        }
    }
}
