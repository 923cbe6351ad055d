"""Operations on the stored data as a whole: import, status, SQL, snapshots and rebuilds."""
