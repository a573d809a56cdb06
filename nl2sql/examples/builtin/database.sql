-- The made-up database that the built-in examples ask about. The tests run every example on it.
CREATE TABLE ferries (ferry_id INTEGER PRIMARY KEY, ferry_name TEXT, harbour TEXT, seats INTEGER, miles_sailed TEXT, remarks TEXT);
CREATE TABLE crossings (ferry_id INTEGER REFERENCES ferries, sailed_on TEXT, fare REAL, outcome TEXT);

INSERT INTO ferries VALUES
    (1, 'Puffin', 'Northquay', 120, '12,400', 'Blue hull, crew of 6, no cafe'),
    (2, 'Gannet', 'Northquay', 300, '9,850', 'Takes cars, crew of 10'),
    (3, 'Tern', 'Southbay', 80, '104,200', 'Summer only');
INSERT INTO crossings VALUES
    (1, '2024-05-02', 12.5, 'OK'),
    (1, '2025-01-09', 14.0, 'OK'),
    (1, '2025-02-11', 14.0, 'CX'),
    (2, '2025-03-20', 20.0, 'OK'),
    (3, '2024-07-30', 8.0, 'CX');
