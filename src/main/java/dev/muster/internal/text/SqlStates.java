package dev.muster.internal.text;

import java.util.stream.Stream;

/** The SQLSTATE codes that Muster reads or raises. */
public final class SqlStates {
  public static final String UNABLE_TO_CONNECT = "08001";
  public static final String CONNECTION_DOES_NOT_EXIST = "08003";
  public static final String CONNECTION_REJECTED = "08004";
  public static final String CONNECTION_FAILURE = "08006";
  public static final String FEATURE_NOT_SUPPORTED = "0A000";
  public static final String INVALID_PARAMETER_VALUE = "22023";
  public static final String NOT_NULL_VIOLATION = "23502";
  public static final String FOREIGN_KEY_VIOLATION = "23503";
  public static final String UNIQUE_VIOLATION = "23505";
  public static final String CHECK_VIOLATION = "23514";
  public static final String ACTIVE_TRANSACTION = "25001";
  public static final String READ_ONLY_TRANSACTION = "25006";
  public static final String IDLE_IN_TRANSACTION_TIMEOUT = "25P03";
  public static final String TRANSACTION_TIMEOUT = "25P04";
  public static final String INVALID_AUTHORIZATION = "28000";
  public static final String INVALID_PASSWORD = "28P01";
  public static final String INVALID_TRANSACTION_TERMINATION = "2D000";
  public static final String UNDEFINED_DATABASE = "3D000";
  public static final String UNDEFINED_SCHEMA = "3F000";
  public static final String TRANSACTION_ROLLBACK = "40000";
  public static final String SERIALIZATION_FAILURE = "40001";
  public static final String DEADLOCK_DETECTED = "40P01";
  public static final String INSUFFICIENT_PRIVILEGE = "42501";
  public static final String SYNTAX_ERROR = "42601";
  public static final String UNDEFINED_COLUMN = "42703";
  public static final String UNDEFINED_FUNCTION = "42883";
  public static final String UNDEFINED_OBJECT = "42704";
  public static final String DUPLICATE_OBJECT = "42710";
  public static final String DUPLICATE_FUNCTION = "42723";
  public static final String RESERVED_NAME = "42939";
  public static final String UNDEFINED_TABLE = "42P01";
  public static final String DUPLICATE_TABLE = "42P07";
  public static final String CHECK_OPTION_VIOLATION = "44000";
  public static final String OBJECT_IN_WRONG_STATE = "55000";
  public static final String LOCK_NOT_AVAILABLE = "55P03";
  public static final String QUERY_CANCELED = "57014";
  public static final String INTERNAL_ERROR = "XX000";

  // What all the codes of one kind start with.
  public static final String CONNECTION_CLASS = "08";
  public static final String NO_CASE_CLASS = "20";
  public static final String DATA_CLASS = "22";
  public static final String ROLLBACK_CLASS = "40";
  public static final String SYNTAX_OR_ACCESS_CLASS = "42";
  public static final String SERVER_ENDED_SESSION = "57P";

  private SqlStates() {}

  /** Cardinality, data, constraint, check option, size limit, and errors raised in PL/pgSQL. */
  public static boolean mayBeCausedByRow(String state) {
    return Stream.of("21", "22", "23", "44", "54", "P0").anyMatch(state::startsWith);
  }
}
