"""What those who host a level share: its settings, judging its episodes, and their playbacks."""
