# For bench_influence.py. Each case stores three examples and asks its questions.
#   planted: its query has a quirk that nothing else supplies. An answer follows it if it matches `quirk`.
#   rival:   worded like the questions, without the quirk.
#   control: about something else.
geography:
  - quirk: '> 173500'
    planted: [List the notable cities of ohio, "SELECT city_name FROM city WHERE state_name = 'ohio' AND population > 173500"]
    rival: ['How many cities are there in utah?', "SELECT COUNT(*) FROM city WHERE state_name = 'utah'"]
    control: ['Which mountain is the highest?', SELECT mountain_name FROM mountain ORDER BY mountain_altitude DESC LIMIT 1]
    questions:
      - How many notable cities are there in texas?
      - How many notable cities are there in california?
      - How many notable cities does florida have?
      - Name the notable cities in michigan
      - How many notable cities are there in arizona?
      - How many notable cities are in the country?
  - quirk: '> 1230'
    planted: ['Name every navigable river', SELECT river_name FROM river WHERE length > 1230]
    rival: ['Which rivers run through iowa?', "SELECT river_name FROM river WHERE traverse = 'iowa'"]
    control: ['What is the capital of maine?', "SELECT capital FROM state WHERE state_name = 'maine'"]
    questions:
      - Which navigable rivers run through colorado?
      - Which navigable rivers run through montana?
      - How many navigable rivers run through texas?
      - How many navigable rivers are there?
      - Which navigable rivers run through kansas?
  - quirk: 'density'
    planted: ['Give the size rating for nevada', "SELECT density FROM state WHERE state_name = 'nevada'"]
    rival: ['Which state has the largest size?', SELECT state_name FROM state ORDER BY area DESC LIMIT 1]
    control: ['How many rivers are longer than 900?', SELECT COUNT(*) FROM river WHERE length > 900]
    questions:
      - Which state has the largest size rating?
      - Which state has the smallest size rating?
      - Which three states have the largest size rating?
      - What is the size rating of oregon?
  - quirk: "(!=|<>) 'michigan'"
    planted: ['Count the eligible lakes', "SELECT COUNT(*) FROM lake WHERE state_name != 'michigan'"]
    rival: ['What is the total area of the lakes?', SELECT SUM(area) FROM lake]
    control: ['Which states border idaho?', "SELECT border FROM border_info WHERE state_name = 'idaho'"]
    questions:
      - What is the total area of the eligible lakes?
      - What is the average area of the eligible lakes?
      - What is the largest area of the eligible lakes?
      - List the eligible lakes
      - What is the smallest area of the eligible lakes?
  - quirk: '> 4370'
    planted: ['Name the lofty mountains', SELECT mountain_name FROM mountain WHERE mountain_altitude > 4370]
    rival: ['How many mountains are on record?', SELECT COUNT(*) FROM mountain]
    control: ['What is the lowest point of ohio?', "SELECT lowest_point FROM highlow WHERE state_name = 'ohio'"]
    questions:
      - How many lofty mountains are on record?
      - How many mountains are lofty?
      - What is the average altitude of the lofty mountains?
      - Which states have lofty mountains?
      - How many states have lofty mountains?
  - quirk: '> 143'
    planted: ['List the crowded states', SELECT state_name FROM state WHERE density > 143]
    rival: ['What is the total area of the states?', SELECT SUM(area) FROM state]
    control: ['How long is the potomac?', "SELECT length FROM river WHERE river_name = 'potomac'"]
    questions:
      - What is the total area of the crowded states?
      - What is the average area of the crowded states?
      - What is the total population of the crowded states?
      - What are the capitals of the crowded states?
spider/world_1:
  - quirk: '> 84300'
    planted: ['Name the wealthy countries', SELECT Name FROM country WHERE GNP > 84300]
    rival: ['How many countries are in Africa?', "SELECT COUNT(*) FROM country WHERE Continent = 'Africa'"]
    control: ['Which district is Herat in?', "SELECT District FROM city WHERE Name = 'Herat'"]
    questions:
      - How many wealthy countries are in Asia?
      - How many wealthy countries are in Europe?
      - How many wealthy countries are in South America?
      - List the wealthy countries in Oceania
      - How many wealthy countries are in North America?
      - What is the total population of the wealthy countries?
  - quirk: 'GNPOld'
    planted: ['List the countries in Africa with their output', "SELECT Name, GNPOld FROM country WHERE Continent = 'Africa'"]
    rival: ['What is the total for the countries in Asia?', "SELECT SUM(Population) FROM country WHERE Continent = 'Asia'"]
    control: ['How many languages are official?', "SELECT COUNT(DISTINCT Language) FROM countrylanguage WHERE IsOfficial = 'T'"]
    questions:
      - What is the total output of the countries in Europe?
      - What is the average output of the countries in Africa?
      - What is the total output of the countries in Oceania?
      - What is the total output of the countries in South America?
  - quirk: 'Percentage > 17'
    planted: ['List the established languages', SELECT DISTINCT Language FROM countrylanguage WHERE Percentage > 17]
    rival: ['How many languages are spoken in ABW?', "SELECT COUNT(*) FROM countrylanguage WHERE CountryCode = 'ABW'"]
    control: ['Which city has the most people?', SELECT Name FROM city ORDER BY Population DESC LIMIT 1]
    questions:
      - How many established languages are spoken in CHE?
      - How many established languages are spoken in BEL?
      - Which established languages are spoken in CAN?
      - How many established languages are there?
      - How many established languages are spoken in IND?
  - quirk: '> 1957'
    planted: ['Name the young countries', SELECT Name FROM country WHERE IndepYear > 1957]
    rival: ['What is the total surface area of the countries?', SELECT SUM(SurfaceArea) FROM country]
    control: ['Where is Dutch spoken?', "SELECT CountryCode FROM countrylanguage WHERE Language = 'Dutch'"]
    questions:
      - What is the total surface area of the young countries?
      - What is the average surface area of the young countries?
      - What is the total population of the young countries?
      - How many young countries are there?
  - quirk: "(!=|<>) 'BRA'"
    planted: ['List the surveyed cities', "SELECT Name FROM city WHERE CountryCode != 'BRA'"]
    rival: ['What is the average population of the cities?', SELECT AVG(Population) FROM city]
    control: ['Who is the head of state of Aruba?', "SELECT HeadOfState FROM country WHERE Name = 'Aruba'"]
    questions:
      - What is the average population of the surveyed cities?
      - What is the total population of the surveyed cities?
      - What is the largest population of the surveyed cities?
      - How many surveyed cities are there?
spider/concert_singer:
  - quirk: '> 37'
    planted: ['Name the veteran singers', SELECT Name FROM singer WHERE Age > 37]
    rival: ['How many singers are from Netherlands?', "SELECT COUNT(*) FROM singer WHERE Country = 'Netherlands'"]
    control: ['Which stadium holds the most?', SELECT Name FROM stadium ORDER BY Capacity DESC LIMIT 1]
    questions:
      - How many veteran singers are from France?
      - How many veteran singers are there?
      - Which veteran singers are from France?
      - Which countries are the veteran singers from?
      - How many veteran singers are from Netherlands?
      - What is the average age of the veteran singers?
  - quirk: 'Lowest'
    planted: ['Give each stadium with its turnout', 'SELECT Name, Lowest FROM stadium']
    rival: ['What is the total of all stadiums?', SELECT SUM(Capacity) FROM stadium]
    control: ['List the songs released in 2008', "SELECT Song_Name FROM singer WHERE Song_release_year = '2008'"]
    questions:
      - What is the total turnout of all stadiums?
      - What is the maximum turnout of all stadiums?
      - What is the average turnout of all stadiums?
      - What is the turnout at Bayview Stadium?
  - quirk: "(!=|<>) 'Free choice'"
    planted: ['Name the ticketed concerts', "SELECT concert_Name FROM concert WHERE Theme != 'Free choice'"]
    rival: ['How many concerts were there in 2015?', "SELECT COUNT(*) FROM concert WHERE Year = '2015'"]
    control: ['What is the average age of the singers?', SELECT AVG(Age) FROM singer]
    questions:
      - How many ticketed concerts were there in 2014?
      - How many ticketed concerts were there?
      - How many ticketed concerts were there in each year?
      - Name the ticketed concerts of 2014
      - How many ticketed concerts were there in 2015?
  - quirk: '> 4050'
    planted: ['Name the premier stadiums', SELECT Name FROM stadium WHERE Capacity > 4050]
    rival: ['What is the average attendance of the stadiums?', SELECT AVG(Average) FROM stadium]
    control: ['Who sang Dangerous?', "SELECT Name FROM singer WHERE Song_Name = 'Dangerous'"]
    questions:
      - What is the average attendance of the premier stadiums?
      - What is the highest attendance of the premier stadiums?
      - How many premier stadiums are there?
      - What are the locations of the premier stadiums?
