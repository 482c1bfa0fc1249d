"""The methods of Beukes (2018), Wild (2008), and Kong and Zhang (2004), as published."""
