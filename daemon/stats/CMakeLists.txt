streamd_require(sqlite sqlite3>=3.36)
streamd_require(uv libuv)

streamd_module(streamd_stats
  SOURCES batch.c declared.c fold.c learned.c merge.c overrides.c parts.c profiles.c queries.c
          rollup.c rows.c runs.c saver.c service.c snapshot.c sql.c store.c succession.c tally.c
          outside.c wal.c
  LIBRARIES streamd_worker streamd_declarations PkgConfig::sqlite PkgConfig::uv)
streamd_embed_text(streamd_stats migration_001 "${PROJECT_SOURCE_DIR}/schema/sql/001_statistics.sql")
streamd_embed_text(streamd_stats declarations_table "${PROJECT_SOURCE_DIR}/schema/sql/declarations.sql")
streamd_embed_text(streamd_stats outside_memory_table "${PROJECT_SOURCE_DIR}/schema/sql/outside_memory.sql")
