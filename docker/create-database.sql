-- Run by sqlcmd as an administrator, with SQL_PASSWORD in the environment. Running it again is harmless.
IF NOT EXISTS (SELECT 1 FROM sys.databases WHERE name = 'steamstore')
    CREATE DATABASE steamstore COLLATE Latin1_General_100_CI_AS_SC;
GO
-- Readers do not wait for the crawl, and the log does not grow for want of log backups.
IF EXISTS (SELECT 1 FROM sys.databases WHERE name = 'steamstore' AND is_read_committed_snapshot_on = 0)
BEGIN
    ALTER DATABASE steamstore SET RECOVERY SIMPLE;
    ALTER DATABASE steamstore SET AUTO_CLOSE OFF;
    ALTER DATABASE steamstore SET READ_COMMITTED_SNAPSHOT ON WITH ROLLBACK IMMEDIATE;
END
GO
-- `steamstore backup` reads one moment's data without making the crawl wait.
IF EXISTS (SELECT 1 FROM sys.databases WHERE name = 'steamstore' AND snapshot_isolation_state = 0)
    ALTER DATABASE steamstore SET ALLOW_SNAPSHOT_ISOLATION ON;
GO
IF NOT EXISTS (SELECT 1 FROM sys.sql_logins WHERE name = 'steamstore')
    CREATE LOGIN steamstore WITH PASSWORD = '$(SQL_PASSWORD)';
ELSE
    ALTER LOGIN steamstore WITH PASSWORD = '$(SQL_PASSWORD)';
GO
USE steamstore;
GO
-- A database restored from another server has the user, but not this server's login.
IF NOT EXISTS (SELECT 1 FROM sys.database_principals WHERE name = 'steamstore')
    CREATE USER steamstore FOR LOGIN steamstore;
GO
ALTER USER steamstore WITH LOGIN = steamstore;
ALTER ROLE db_owner ADD MEMBER steamstore;
GO
